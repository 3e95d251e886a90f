// SPDX-License-Identifier: GPL-2.0
/*
 * What must be remembered of a descriptor so that its socket can be replaced
 * or given a twin: its copies, and the epoll sets that watch it.
 *
 * Each copy of a listener has its own copy of the twin, so the kernel counts the
 * references, across fork() too. A descriptor can be closed unseen (by fclose(),
 * say), so every note is checked against the kernel before it is acted on.
 *
 * There is no lock, since close() and dup2() are called from signal handlers. A
 * slot changes only in a call on its descriptor or on a copy of that.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "libsdp.h"

#define SLOTS_PER_CHUNK	1024
#define CHUNKS		16384
#define WATCHES		4

struct watch {
	bool used;
	int epoll;
	struct epoll_event event;
};

struct slot {
	bool copied;
	bool hidden;	/* this is a twin */
	int twin;	/* or 0 */
	ino_t inode;	/* of this descriptor's socket, if it is a twin or has one */
	struct watch watches[WATCHES];	/* the latest first */
};

static struct slot *_Atomic chunks[CHUNKS];
static atomic_int slots_end, twins;
static pid_t owner;

static void take_ownership(void)
{
	owner = getpid();
}

__attribute__((constructor)) static void follow_forks(void)
{
	take_ownership();
	pthread_atfork(NULL, NULL, take_ownership);
}

/* Such a child has descriptors of its own, but the slots are its parent's. */
static bool in_vfork_child(void)
{
	return owner && owner != getpid();
}

static struct slot *find_slot(int fd)
{
	struct slot *chunk = fd >= 0 && fd < slots_end ? chunks[fd / SLOTS_PER_CHUNK] : NULL;

	return chunk ? &chunk[fd % SLOTS_PER_CHUNK] : NULL;
}

static struct slot *make_slot(int fd)
{
	size_t size = SLOTS_PER_CHUNK * sizeof(struct slot);
	int end = slots_end;

	if (fd < 0 || fd >= CHUNKS * SLOTS_PER_CHUNK)
		return NULL;
	if (!chunks[fd / SLOTS_PER_CHUNK]) {
		struct slot *none = NULL, *chunk = mmap(NULL, size, PROT_READ | PROT_WRITE,
							MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (chunk == MAP_FAILED)
			return NULL;
		if (!atomic_compare_exchange_strong(&chunks[fd / SLOTS_PER_CHUNK], &none, chunk))
			munmap(chunk, size);
	}
	while (end <= fd && !atomic_compare_exchange_weak(&slots_end, &end, fd + 1))
		;
	return find_slot(fd);
}

/* Returns 0 for what is no socket. */
ino_t socket_inode(int fd)
{
	int saved = errno;
	struct stat status;
	bool is_socket = fd >= 0 && !fstat(fd, &status) && S_ISSOCK(status.st_mode);

	errno = saved;
	return is_socket ? status.st_ino : 0;
}

bool any_twins(void)
{
	return twins;
}

static bool holds_twin(int fd)
{
	struct slot *slot = find_slot(fd);

	return slot && slot->hidden && slot->inode == socket_inode(fd);
}

bool is_twin(int fd)
{
	return holds_twin(fd) && !in_vfork_child();
}

/* Returns the lowest twin in the range, or -1. */
int next_twin(unsigned int first, unsigned int last)
{
	for (unsigned int fd = first; fd <= last && fd < (unsigned int)slots_end; fd++)
		if (is_twin(fd))
			return fd;
	return -1;
}

void note_close(int fd)
{
	struct slot *slot = find_slot(fd);
	int twin;

	if (!slot || !slot->twin || in_vfork_child())
		return;
	twin = __atomic_exchange_n(&slot->twin, 0, __ATOMIC_RELAXED);
	if (!twin)
		return;
	twins--;
	if (holds_twin(twin)) {
		find_slot(twin)->hidden = false;
		close_quietly(twin);
	}
}

void note_range_close(unsigned int first, unsigned int last)
{
	for (unsigned int fd = first; fd <= last && fd < (unsigned int)slots_end; fd++)
		note_close(fd);
}

/* Returns -1 if there is none. */
int twin_of(int fd)
{
	struct slot *slot = find_slot(fd);
	int twin = slot ? slot->twin : 0;

	if (!twin)
		return -1;
	if (slot->inode == socket_inode(fd) && holds_twin(twin))
		return twin;
	note_close(fd);
	return -1;
}

/* Those whose listeners were closed unseen would keep their ports. */
void close_deserted_twins(void)
{
	for (int fd = 0; twins && fd < slots_end; fd++)
		twin_of(fd);
}

void note_watch(int epoll, int op, int fd, const struct epoll_event *event)
{
	struct slot *slot = op == EPOLL_CTL_DEL ? NULL : make_slot(fd);
	int place = 0;

	if (!slot)
		return;
	while (place < WATCHES - 1 && slot->watches[place].used &&
	       slot->watches[place].epoll != epoll)
		place++;
	for (; place; place--)
		slot->watches[place] = slot->watches[place - 1];
	slot->watches[0] = (struct watch){ true, epoll, *event };
}

/* Takes @fd out of its epoll sets. The notes that remain are then the true ones. */
static void unwatch(struct slot *slot, int fd)
{
	for (struct watch *watch = slot->watches; watch < slot->watches + WATCHES; watch++)
		if (watch->used && libc()->epoll_ctl(watch->epoll, EPOLL_CTL_DEL, fd, NULL))
			watch->used = false;
}

static void watch_again(struct slot *slot, int fd)
{
	for (struct watch *watch = slot->watches; watch < slot->watches + WATCHES; watch++)
		if (watch->used && libc()->epoll_ctl(watch->epoll, EPOLL_CTL_ADD, fd, &watch->event))
			say(ERROR, "cannot put descriptor %d back in epoll set %d: %m", fd,
			    watch->epoll);
}

/* Copies @fd to a number that the program is unlikely to count on. */
static int copy_out_of_the_way(int fd)
{
	struct rlimit limit = { };
	int copy;

	getrlimit(RLIMIT_NOFILE, &limit);
	copy = libc()->fcntl(fd, F_DUPFD_CLOEXEC,
			     (int)(limit.rlim_cur < FD_SETSIZE ? limit.rlim_cur : FD_SETSIZE) / 4 * 3);
	return copy > 0 ? copy : libc()->fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static int attach_one(int fd, int sdp)
{
	int twin = copy_out_of_the_way(sdp);
	struct slot *slot, *twin_slot;

	if (twin < 0)
		return -1;
	slot = make_slot(fd);
	twin_slot = make_slot(twin);
	if (!slot || !twin_slot) {
		close_quietly(twin);
		return fail(ENOMEM);
	}
	note_close(fd);
	note_close(twin);
	twin_slot->inode = socket_inode(twin);
	twin_slot->hidden = true;
	slot->hidden = false;
	slot->inode = socket_inode(fd);
	slot->twin = twin;
	twins++;
	unwatch(slot, fd);
	watch_again(slot, fd);
	watch_again(slot, twin);
	return 0;
}

static int replace_one(int fd, int sdp)
{
	int flags = libc()->fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0;
	struct slot *slot = find_slot(fd);
	int result;

	if (slot)
		unwatch(slot, fd);
	result = libc()->dup3(sdp, fd, flags);
	if (slot)
		watch_again(slot, fd);
	return result < 0 ? -1 : 0;
}

static int for_each_copy(int (*act)(int fd, int sdp), int fd, int sdp)
{
	struct slot *slot = find_slot(fd);
	ino_t inode = slot && slot->copied ? socket_inode(fd) : 0;

	if (act(fd, sdp))
		return -1;
	for (int other = 0; inode && other < slots_end; other++) {
		slot = find_slot(other);
		if (other != fd && slot && slot->copied && socket_inode(other) == inode &&
		    act(other, sdp))
			say(WARNING, "descriptor %d, a copy of %d, has TCP only: %m", other, fd);
	}
	return 0;
}

int replace_socket(int fd, int sdp)
{
	int flags = libc()->fcntl(fd, F_GETFL);
	struct f_owner_ex signalled;

	if (!libc()->fcntl(fd, F_GETOWN_EX, &signalled) && signalled.pid)
		libc()->fcntl(sdp, F_SETOWN_EX, &signalled);
	if (libc()->fcntl(sdp, F_SETFL, flags))
		return -1;
	return for_each_copy(replace_one, fd, sdp);
}

int attach_twin(int fd, int sdp)
{
	return for_each_copy(attach_one, fd, sdp);
}

void note_copy(int fd, int copy)
{
	struct slot *from, *to;
	int twin;

	if (copy < 0 || copy == fd)
		return;
	note_close(copy);
	from = make_slot(fd);
	to = make_slot(copy);
	if (!from || !to)
		return;
	from->copied = true;
	to->copied = true;
	twin = twin_of(fd);
	if (twin >= 0 && !in_vfork_child() && attach_one(copy, twin))
		say(WARNING, "descriptor %d, a copy of %d, has TCP only: %m", copy, fd);
}

// SPDX-License-Identifier: GPL-2.0
/* poll, select and epoll: a twin's readiness counts as its listener's. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "libsdp.h"

#define WORD_BITS (sizeof(long) * CHAR_BIT)

EXPORTED int epoll_ctl(int epoll, int op, int fd, struct epoll_event *event)
{
	int twin;

	if (libc()->epoll_ctl(epoll, op, fd, event))
		return -1;
	note_watch(epoll, op, fd, event);
	twin = twin_of(fd);
	if (twin >= 0 && libc()->epoll_ctl(epoll, op, twin, event))
		say(ERROR, "epoll set %d will miss the SDP clients of descriptor %d: %m", epoll, fd);
	return 0;
}

static nfds_t count_twins(const struct pollfd *set, nfds_t count)
{
	nfds_t twins = 0;

	for (nfds_t i = 0; any_twins() && i < count; i++)
		twins += twin_of(set[i].fd) >= 0;
	return twins;
}

static int poll_with_twins(struct pollfd *set, nfds_t count, nfds_t twins,
			   const struct timespec *timeout, const sigset_t *mask)
{
	struct pollfd *all = calloc(count + twins, sizeof(*all));
	nfds_t listeners[twins], added = 0;
	int ready;

	if (!all)
		return -1;
	for (nfds_t i = 0; i < count; i++) {
		int twin = twin_of(set[i].fd);

		all[i] = set[i];
		if (twin >= 0 && added < twins) {
			all[count + added] = (struct pollfd){ twin, set[i].events, 0 };
			listeners[added++] = i;
		}
	}
	ready = libc()->ppoll(all, count + added, timeout, mask);
	for (nfds_t i = 0; i < added; i++) {
		ready -= all[listeners[i]].revents && all[count + i].revents;
		all[listeners[i]].revents |= all[count + i].revents;
	}
	for (nfds_t i = 0; i < count; i++)
		set[i].revents = all[i].revents;
	free(all);
	return ready;
}

/* glibc declares that these two only write to the set, and GCC believes it. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

EXPORTED int poll(struct pollfd *set, nfds_t count, int timeout_ms)
{
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000000L };
	nfds_t twins = count_twins(set, count);

	if (!twins)
		return libc()->poll(set, count, timeout_ms);
	return poll_with_twins(set, count, twins, timeout_ms < 0 ? NULL : &timeout, NULL);
}

EXPORTED int ppoll(struct pollfd *set, nfds_t count, const struct timespec *timeout,
		   const sigset_t *mask)
{
	nfds_t twins = count_twins(set, count);

	if (!twins)
		return libc()->ppoll(set, count, timeout, mask);
	return poll_with_twins(set, count, twins, timeout, mask);
}

/* What programs call if they were built with _FORTIFY_SOURCE. */
EXPORTED int __poll_chk(struct pollfd *set, nfds_t count, int timeout_ms, size_t size)
{
	if (count > size / sizeof(*set))
		abort();
	return poll(set, count, timeout_ms);
}

EXPORTED int __ppoll_chk(struct pollfd *set, nfds_t count, const struct timespec *timeout,
			 const sigset_t *mask, size_t size)
{
	if (count > size / sizeof(*set))
		abort();
	return ppoll(set, count, timeout, mask);
}

/* The sets of a select(): the program's, or longer copies in which the twins are set too. */
struct selection {
	int end;
	fd_set *sets[3];	/* reading first */
};

/* FD_SET() and its kin stop at FD_SETSIZE, and neither programs nor twins have to. */
static bool has_bit(const fd_set *set, int fd)
{
	return ((const unsigned long *)set)[fd / WORD_BITS] >> fd % WORD_BITS & 1;
}

static void put_bit(fd_set *set, int fd, bool value)
{
	unsigned long *word = (unsigned long *)set + fd / WORD_BITS;

	*word = (*word & ~(1UL << fd % WORD_BITS)) | (unsigned long)value << fd % WORD_BITS;
}

static void copy_bits(const struct selection *to, const struct selection *from, int end)
{
	for (size_t i = 0; i < ARRAY_SIZE(from->sets); i++)
		for (int fd = 0; from->sets[i] && to->sets[i] && fd < end; fd++)
			put_bit(to->sets[i], fd, has_bit(from->sets[i], fd));
}

static int selected_twin(const struct selection *given, int fd)
{
	return has_bit(given->sets[0], fd) ? twin_of(fd) : -1;
}

static int size_of_descriptor_table(void)
{
	static const char key[] = "\nFDSize:";
	int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	char text[1024] = "";
	const char *line;

	if (fd < 0)
		return FD_SETSIZE;
	line = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, key) : NULL;
	close_quietly(fd);
	return line ? (int)strtol(line + strlen(key), NULL, 10) : FD_SETSIZE;
}

/*
 * select(getdtablesize(), ...) is an old idiom, and often comes with sets of the usual
 * size. It works because the kernel reads no further than its table goes.
 */
static int end_of_sets(int end)
{
	int size;

	if (end <= FD_SETSIZE || !any_twins() || end < getdtablesize())
		return end;
	size = size_of_descriptor_table();
	return size < end ? size : end;
}

/* Leaves @all as @given if no twin is concerned. */
static int add_twins(struct selection *all, const struct selection *given)
{
	int highest = -1, twin;
	unsigned long *words;
	size_t each;

	*all = *given;
	for (int fd = 0; any_twins() && given->sets[0] && fd < given->end; fd++)
		if ((twin = selected_twin(given, fd)) > highest)
			highest = twin;
	if (highest < 0)
		return 0;
	all->end = highest < given->end ? given->end : highest + 1;
	each = all->end / WORD_BITS + 1;
	words = calloc(each * ARRAY_SIZE(all->sets), sizeof(*words));
	if (!words)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(all->sets); i++)
		all->sets[i] = (fd_set *)(words + i * each);
	copy_bits(all, given, given->end);
	for (int fd = 0; fd < given->end; fd++)
		if ((twin = selected_twin(given, fd)) >= 0 && twin < all->end)
			put_bit(all->sets[0], twin, true);
	return 0;
}

static int fold_twins(struct selection *all, const struct selection *given, int ready)
{
	if (all->sets[0] == given->sets[0])
		return ready;
	for (int fd = 0; ready > 0 && fd < given->end; fd++) {
		int twin = selected_twin(given, fd);

		if (twin >= 0 && twin < all->end && has_bit(all->sets[0], twin)) {
			ready -= has_bit(all->sets[0], fd);
			put_bit(all->sets[0], twin, false);
			put_bit(all->sets[0], fd, true);
		}
	}
	if (ready >= 0)
		copy_bits(given, all, given->end);
	free(all->sets[0]);
	return ready;
}

EXPORTED int select(int end, fd_set *reading, fd_set *writing, fd_set *urgent,
		    struct timeval *timeout)
{
	struct selection given = { end_of_sets(end), { reading, writing, urgent } }, all;

	return add_twins(&all, &given) ?:
	       fold_twins(&all, &given,
			  libc()->select(all.end, all.sets[0], all.sets[1], all.sets[2], timeout));
}

EXPORTED int pselect(int end, fd_set *reading, fd_set *writing, fd_set *urgent,
		     const struct timespec *timeout, const sigset_t *mask)
{
	struct selection given = { end_of_sets(end), { reading, writing, urgent } }, all;

	return add_twins(&all, &given) ?:
	       fold_twins(&all, &given, libc()->pselect(all.end, all.sets[0], all.sets[1],
							all.sets[2], timeout, mask));
}

// SPDX-License-Identifier: GPL-2.0
/* accept() on a listener that has a twin. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/signalfd.h>

#include "libsdp.h"

#define FOREVER	(-1)

struct request {
	struct sockaddr *address;
	socklen_t *length;
	int flags;
};

/*
 * If several threads or forked processes saw one TCP client and all went on
 * into a blocking accept(), the losers would sleep there, deaf to SDP. So they
 * look and accept under this lock, which is in memory that fork() shares.
 */
static pthread_mutex_t *turn;

void prepare_to_accept(void)
{
	pthread_mutex_t *lock = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;

	if (lock == MAP_FAILED)
		return;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(lock, &attributes);
	turn = lock;
}

/* Gives up after a second: the holder may be stopped, or have lost to a program without libsdp. */
static bool take_turn(void)
{
	struct timespec deadline;
	int error;

	if (!turn)
		return false;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec++;
	error = pthread_mutex_timedlock(turn, &deadline);
	return !error || (error == EOWNERDEAD && !pthread_mutex_consistent(turn));
}

static int take(int listener, const char *transport, const struct request *request)
{
	int fd = libc()->accept4(listener, request->address, request->length, request->flags);

	if (fd < 0)
		return -1;
	if (log_settings.min_level <= SUMMARY) {
		struct endpoint local = local_endpoint(fd);

		say(SUMMARY, "accept on %s: %s (the client chose)", endpoint_text(&local).chars,
		    transport);
	}
	return fd;
}

static int take_tcp_without_blocking(int listener, const struct request *request)
{
	bool locked = take_turn();
	int ready = libc()->poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, 0);
	int fd = ready > 0 ? take(listener, "TCP", request) : fail(EAGAIN);
	int error = errno;

	if (locked)
		pthread_mutex_unlock(turn);
	return fd < 0 ? fail(error) : fd;
}

/* The two take turns at being asked first, so that neither kind of client starves. */
static int take_either(int listener, int twin, bool blocking, const struct request *request)
{
	static atomic_uint calls;
	unsigned int first = calls++;
	int fd = -1;

	for (unsigned int i = 0; i < 2; i++) {
		if ((first + i) % 2)
			fd = take(twin, "SDP", request);
		else if (blocking)
			fd = take_tcp_without_blocking(listener, request);
		else
			fd = take(listener, "TCP", request);
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	return fd;
}

/* Adds to @blocked the signals after whose handlers accept() goes on. Returns a signalfd of them. */
static int divert_restarting_signals(sigset_t *blocked)
{
	struct sigaction action;
	sigset_t restarting;
	int fd;

	sigemptyset(&restarting);
	for (int number = 1; number < NSIG; number++)
		if (!sigismember(blocked, number) && !sigaction(number, NULL, &action) &&
		    action.sa_flags & SA_RESTART)
			sigaddset(&restarting, number);
	fd = sigisemptyset(&restarting) ? -1 : signalfd(-1, &restarting, SFD_CLOEXEC);
	if (fd >= 0)
		sigorset(blocked, blocked, &restarting);
	return fd;
}

static void close_signalfd(void *fd)
{
	if (*(int *)fd >= 0)
		close_quietly(*(int *)fd);
}

/* The last of the set is the signalfd, which a cancelled thread must not leave behind. */
static int wait_and_close(struct pollfd set[3], const struct timespec *timeout,
			  const sigset_t *blocked)
{
	int ready;

	pthread_cleanup_push(close_signalfd, &set[2].fd);
	ready = libc()->ppoll(set, 3, timeout, blocked);
	pthread_cleanup_pop(true);
	return ready;
}

/*
 * poll() fails with EINTR after any handler, and accept() only after one without
 * SA_RESTART. So the others' signals end the wait through a signalfd instead, and
 * are delivered as ppoll() puts the mask back. With a timeout nothing restarts.
 */
static int wait_for_client(int listener, int twin, long long deadline)
{
	struct pollfd set[] = { { listener, POLLIN, 0 }, { twin, POLLIN, 0 }, { -1, POLLIN, 0 } };
	long long left = deadline - now_ms();
	struct timespec timeout = { left / 1000, left % 1000 * 1000000 };
	sigset_t blocked;

	if (deadline != FOREVER && left <= 0)
		return fail(EAGAIN);
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	if (deadline == FOREVER)
		set[2].fd = divert_restarting_signals(&blocked);
	return wait_and_close(set, deadline == FOREVER ? NULL : &timeout, &blocked) < 0 ? -1 : 0;
}

static long long deadline_of(int listener)
{
	struct timeval timeout = { };

	libc()->getsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &timeout,
			   &(socklen_t){ sizeof(timeout) });
	if (!timeout.tv_sec && !timeout.tv_usec)
		return FOREVER;
	return now_ms() + timeout.tv_sec * 1000LL + timeout.tv_usec / 1000 + 1;
}

EXPORTED int accept4(int listener, __SOCKADDR_ARG address, socklen_t *length, int flags)
{
	struct request request = { address.__sockaddr__, length, flags };
	int twin = twin_of(listener), fd;
	long long deadline;

	if (twin < 0)
		return libc()->accept4(listener, address, length, flags);
	if (libc()->fcntl(listener, F_GETFL) & O_NONBLOCK)
		return take_either(listener, twin, false, &request);
	deadline = deadline_of(listener);
	do {
		fd = take_either(listener, twin, true, &request);
	} while (fd < 0 && errno == EAGAIN && !wait_for_client(listener, twin, deadline));
	return fd;
}

EXPORTED int accept(int listener, __SOCKADDR_ARG address, socklen_t *length)
{
	return accept4(listener, address, length, 0);
}

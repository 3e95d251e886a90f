// SPDX-License-Identifier: GPL-2.0
/* Waiting on behalf of a blocking socket call, whose timeout and signals must keep their meaning. */
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "libsdp.h"

/* Adds to @blocked the signals after whose handlers a call goes on. Returns a signalfd of them. */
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
 * poll() fails with EINTR after any handler, and a socket call that @restarts only
 * after one without SA_RESTART. So the others' signals end the wait through a signalfd
 * instead, and are delivered as ppoll() puts the mask back. Fails with EAGAIN at
 * the deadline; otherwise the caller looks again.
 */
int wait_like_a_socket(struct pollfd first, struct pollfd second, long long deadline, bool restarts)
{
	struct pollfd set[] = { first, second, { -1, POLLIN, 0 } };
	long long left = deadline - now_ms();
	struct timespec timeout = { left / 1000, left % 1000 * 1000000 };
	sigset_t blocked;

	if (deadline != FOREVER && left <= 0)
		return fail(EAGAIN);
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	if (restarts)
		set[2].fd = divert_restarting_signals(&blocked);
	return wait_and_close(set, deadline == FOREVER ? NULL : &timeout, &blocked) < 0 ? -1 : 0;
}

long long deadline_of(int fd, int timeout_option)
{
	struct timeval timeout = { };

	libc()->getsockopt(fd, SOL_SOCKET, timeout_option, &timeout,
			   &(socklen_t){ sizeof(timeout) });
	if (!timeout.tv_sec && !timeout.tv_usec)
		return FOREVER;
	return now_ms() + timeout.tv_sec * 1000LL + timeout.tv_usec / 1000 + 1;
}

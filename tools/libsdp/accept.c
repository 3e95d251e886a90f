// SPDX-License-Identifier: GPL-2.0
/* accept() on a listener that has a twin. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "libsdp.h"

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

/* With a timeout nothing restarts. */
static int wait_for_client(int listener, int twin, long long deadline)
{
	return wait_like_a_socket((struct pollfd){ listener, POLLIN, 0 },
				  (struct pollfd){ twin, POLLIN, 0 }, deadline, deadline == FOREVER);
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
	deadline = deadline_of(listener, SO_RCVTIMEO);
	do {
		fd = take_either(listener, twin, true, &request);
	} while (fd < 0 && errno == EAGAIN && !wait_for_client(listener, twin, deadline));
	return fd;
}

EXPORTED int accept(int listener, __SOCKADDR_ARG address, socklen_t *length)
{
	return accept4(listener, address, length, 0);
}

// SPDX-License-Identifier: GPL-2.0
/* Calls that go to libc as they are, and that a twin or a later replacement has to follow. */
#include <limits.h>
#include <linof/sdp.h>
#include <stdarg.h>

#include "libsdp.h"

/* To a program that closes all that it does not know of, a twin is a descriptor that is not open. */
EXPORTED int close(int fd)
{
	if (is_twin(fd))
		return fail(EBADF);
	note_close(fd);
	return libc()->close(fd);
}

EXPORTED int close_range(unsigned int first, unsigned int last, int flags)
{
	if (!any_twins() || flags || first > last)
		return libc()->close_range(first, last, flags);
	note_range_close(first, last);
	for (int twin; (twin = next_twin(first, last)) >= 0; first = twin + 1)
		if ((unsigned int)twin > first && libc()->close_range(first, twin - 1, 0))
			return -1;
	return first > last ? 0 : libc()->close_range(first, last, 0);
}

EXPORTED void closefrom(int first)
{
	if (!any_twins() || close_range(first > 0 ? first : 0, UINT_MAX, 0))
		libc()->closefrom(first);
}

static int copied(int fd, int copy)
{
	note_copy(fd, copy);
	return copy;
}

EXPORTED int dup(int fd)
{
	return copied(fd, libc()->dup(fd));
}

EXPORTED int dup2(int fd, int copy)
{
	return copied(fd, libc()->dup2(fd, copy));
}

EXPORTED int dup3(int fd, int copy, int flags)
{
	return copied(fd, libc()->dup3(fd, copy, flags));
}

/* Every command takes one word or none. */
#define DEFINE_FCNTL(name)							\
EXPORTED int name(int fd, int command, ...)					\
{										\
	va_list args;								\
	int result;								\
										\
	va_start(args, command);						\
	result = libc()->name(fd, command, va_arg(args, void *));		\
	va_end(args);								\
	return command == F_DUPFD || command == F_DUPFD_CLOEXEC ?		\
	       copied(fd, result) : result;					\
}

DEFINE_FCNTL(fcntl)
DEFINE_FCNTL(fcntl64)

EXPORTED int shutdown(int fd, int how)
{
	int twin = twin_of(fd);

	if (twin >= 0)
		libc()->shutdown(twin, how);
	return libc()->shutdown(fd, how);
}

EXPORTED int setsockopt(int fd, int level, int name, const void *value, socklen_t length)
{
	int twin = twin_of(fd);

	if (libc()->setsockopt(fd, level, name, value, length))
		return -1;
	if (twin >= 0 && libc()->setsockopt(twin, level, name, value, length))
		say(WARNING, "SDP refuses option %d of level %d: %m", name, level);
	return 0;
}

/* The program asked for a TCP socket of IPv4 or IPv6, and may check that it has one. */
EXPORTED int getsockopt(int fd, int level, int name, void *value, socklen_t *length)
{
	int *answer = value;
	int family;

	if (libc()->getsockopt(fd, level, name, value, length))
		return -1;
	if (level != SOL_SOCKET || (name != SO_DOMAIN && name != SO_PROTOCOL) ||
	    *length != sizeof(*answer))
		return 0;
	family = int_option(fd, SOL_SOCKET, SO_DOMAIN);
	if (family != AF_INET_SDP && family != AF_INET6_SDP)
		return 0;
	if (name == SO_PROTOCOL)
		*answer = IPPROTO_TCP;
	else
		*answer = family == AF_INET_SDP ? AF_INET : AF_INET6;
	return 0;
}

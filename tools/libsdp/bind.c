// SPDX-License-Identifier: GPL-2.0
/*
 * TCP and SDP have ports of their own. A socket bound to "any port" may later
 * need its number in both, and by then the program has told others of it.
 */
#include "libsdp.h"

#define ATTEMPTS 16

/* Has TCP choose a port, and fails with EADDRINUSE if SDP has it in use. */
static int find_port(union address *address)
{
	int family = address->any.sa_family, result = -1;
	int sdp = open_sdp(family);
	int tcp = sdp < 0 ? -1 : socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t length = address_length(family);

	address->v4.sin_port = 0;
	if (tcp >= 0) {
		result = libc()->bind(tcp, &address->any, length) ?:
			 getsockname(tcp, &address->any, &length) ?:
			 libc()->bind(sdp, &address->any, length);
		close_quietly(tcp);
	}
	if (sdp >= 0)
		close_quietly(sdp);
	return result;
}

static bool bind_to_common_port(int fd, union address *address)
{
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (!find_port(address) &&
		    !libc()->bind(fd, &address->any, address_length(address->any.sa_family)))
			return true;
		if (errno != EADDRINUSE)
			break;
	}
	return false;
}

EXPORTED int bind(int fd, __CONST_SOCKADDR_ARG given, socklen_t length)
{
	int saved = errno;
	union address address;
	bool bound = is_tcp_address(fd, given.__sockaddr__, length, &address) &&
		     !address.v4.sin_port &&
		     int_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT) != 1 &&
		     bind_to_common_port(fd, &address);

	errno = saved;
	return bound ? 0 : libc()->bind(fd, given, length);
}

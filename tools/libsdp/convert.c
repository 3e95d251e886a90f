// SPDX-License-Identifier: GPL-2.0
/* Makes an SDP socket with all that the program has given its TCP socket. */
#include <linof/sdp.h>
#include <netinet/tcp.h>
#include <string.h>

#include "libsdp.h"

#define ABSENT_MS 2000

static const struct option {
	int level, name;
} options[] = {
	{ SOL_SOCKET, SO_REUSEADDR }, { SOL_SOCKET, SO_REUSEPORT }, { SOL_SOCKET, SO_KEEPALIVE },
	{ SOL_SOCKET, SO_LINGER }, { SOL_SOCKET, SO_OOBINLINE }, { SOL_SOCKET, SO_RCVLOWAT },
	{ SOL_SOCKET, SO_SNDBUF }, { SOL_SOCKET, SO_RCVBUF },
	{ SOL_SOCKET, SO_SNDTIMEO }, { SOL_SOCKET, SO_RCVTIMEO },
	{ IPPROTO_TCP, TCP_NODELAY }, { IPPROTO_TCP, TCP_CORK }, { IPPROTO_TCP, TCP_KEEPIDLE },
	{ IPPROTO_TCP, TCP_KEEPINTVL }, { IPPROTO_TCP, TCP_KEEPCNT }, { IPPROTO_TCP, TCP_SYNCNT },
	{ IPPROTO_TCP, TCP_USER_TIMEOUT }, { IPPROTO_TCP, TCP_LINGER2 },
	{ IPPROTO_TCP, TCP_DEFER_ACCEPT }, { IPPROTO_TCP, TCP_NOTSENT_LOWAT },
	{ IPPROTO_IP, IP_TOS }, { IPPROTO_IP, IP_TTL }, { IPPROTO_IP, IP_FREEBIND },
	{ IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT },
	{ IPPROTO_IPV6, IPV6_V6ONLY }, { IPPROTO_IPV6, IPV6_TCLASS },
	{ IPPROTO_IPV6, IPV6_UNICAST_HOPS },
};

union value {
	int number;
	char bytes[16];
};

void close_quietly(int fd)
{
	int saved = errno;

	libc()->close(fd);
	errno = saved;
}

/* Returns -1 if the socket has no such option. */
int int_option(int fd, int level, int name)
{
	int value = -1;

	libc()->getsockopt(fd, level, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

/* The family of a TCP socket that neither listens nor has a peer; otherwise AF_UNSPEC. */
int idle_tcp_family(int fd)
{
	int family = int_option(fd, SOL_SOCKET, SO_DOMAIN);
	unsigned char state = 0;

	if ((family != AF_INET && family != AF_INET6) ||
	    int_option(fd, SOL_SOCKET, SO_PROTOCOL) != IPPROTO_TCP)
		return AF_UNSPEC;
	libc()->getsockopt(fd, IPPROTO_TCP, TCP_INFO, &state, &(socklen_t){ sizeof(state) });
	return state == TCP_CLOSE ? family : AF_UNSPEC;
}

/* Whether @fd is such a socket and @given an address for it. The kernel refuses the rest. */
bool is_tcp_address(int fd, const struct sockaddr *given, socklen_t length, union address *copy)
{
	int family = idle_tcp_family(fd);

	if (family == AF_UNSPEC || !given || length < address_length(family) ||
	    given->sa_family != family)
		return false;
	memcpy(copy, given, address_length(family));
	return true;
}

static socklen_t get(int fd, const struct option *option, union value *value)
{
	socklen_t length = sizeof(*value);

	return libc()->getsockopt(fd, option->level, option->name, value, &length) ? 0 : length;
}

/* Only what differs from a new TCP socket's is copied, so that SDP keeps its own defaults. */
static void copy_option(const struct option *option, int from, int untouched, int to)
{
	union value value, usual;
	socklen_t length = get(from, option, &value);

	if (!length || (get(untouched, option, &usual) == length &&
			!memcmp(value.bytes, usual.bytes, length)))
		return;
	/* The kernel doubles these when they are set. */
	if (option->level == SOL_SOCKET && (option->name == SO_SNDBUF || option->name == SO_RCVBUF))
		value.number /= 2;
	if (libc()->setsockopt(to, option->level, option->name, &value, length))
		say(WARNING, "SDP refuses option %d of level %d: %m", option->name, option->level);
}

static int copy_options(int from, int family, int to)
{
	int untouched = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (untouched < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		copy_option(&options[i], from, untouched, to);
	close_quietly(untouched);
	return 0;
}

static int copy_binding(int from, int to)
{
	union address address = { .v6 = { } };
	socklen_t length = sizeof(address);

	if (getsockname(from, &address.any, &length))
		return -1;
	if (!address.v4.sin_port && (address.any.sa_family == AF_INET ?
				     !address.v4.sin_addr.s_addr :
				     IN6_IS_ADDR_UNSPECIFIED(&address.v6.sin6_addr)))
		return 0;
	return libc()->bind(to, &address.any, length);
}

int open_sdp(int family)
{
	static _Atomic long long absent_until;
	int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, sdp;

	/* The kernel runs modprobe each time that it is asked for a family that it lacks. */
	if (now_ms() < absent_until)
		return fail(EAFNOSUPPORT);
	sdp = socket(AF_INET_SDP, type, 0);
	if (sdp < 0 && errno == EAFNOSUPPORT)
		absent_until = now_ms() + ABSENT_MS;
	/* AF_INET6_SDP is asked for only once SDP is known to be there; see <linof/sdp.h>. */
	if (sdp < 0 || family == AF_INET)
		return sdp;
	close_quietly(sdp);
	return socket(AF_INET6_SDP, type, 0);
}

/* The new socket does not block. */
int open_sdp_like(int fd, int family)
{
	int sdp;

	/* It would be reached through interfaces that the program has ruled out. */
	if (int_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX) > 0)
		return fail(EOPNOTSUPP);
	sdp = open_sdp(family);
	if (sdp < 0 || (!copy_options(fd, family, sdp) && !copy_binding(fd, sdp)))
		return sdp;
	close_quietly(sdp);
	return -1;
}

const char *sdp_failure(int error)
{
	switch (error) {
	case EAFNOSUPPORT:
		return "ib_sdp is not loaded";
	case EOPNOTSUPP:
		return "the socket is bound to an interface";
	case ENETUNREACH:
		return "no InfiniBand port leads there";
	case ECONNREFUSED:
		return "nothing listens for SDP there";
	case ETIMEDOUT:
		return "SDP got no answer in time";
	case EINTR:
	case EINPROGRESS:
		return "a signal or SO_SNDTIMEO ended the wait for SDP";
	case EADDRINUSE:
		return "another socket has that SDP port";
	default:
		return strerror(error);
	}
}

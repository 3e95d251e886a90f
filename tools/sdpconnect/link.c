// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <linof/sdp.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sdpconnect.h"

const char *transport_of(const struct place *place)
{
	return place->tcp ? "TCP" : "SDP";
}

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

void send_at_once(int fd)
{
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
}

static int open_socket(const struct place *place, int family)
{
	int fd = socket(place->tcp ? family : AF_INET_SDP, SOCK_STREAM, 0);

	if (fd < 0 && !place->tcp && errno == EAFNOSUPPORT)
		errx(EXIT_FAILURE, "this host has no SDP; run modprobe ib_sdp, or use --tcp");
	if (fd < 0 || place->tcp || family == AF_INET)
		return fd;
	close(fd);
	return socket(AF_INET6_SDP, SOCK_STREAM, 0);
}

static int start_listening(int fd, const struct addrinfo *address)
{
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if (address->ai_family == AF_INET6)
		set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
	return bind(fd, address->ai_addr, address->ai_addrlen) ?: listen(fd, SOMAXCONN);
}

static int start_connecting(int fd, const struct addrinfo *address)
{
	return connect(fd, address->ai_addr, address->ai_addrlen);
}

/* Tries each of the host's addresses. Returns -1 with the errno of the last. */
static int open_at(const struct place *place, const char *host,
		   int (*start)(int fd, const struct addrinfo *address))
{
	struct addrinfo *addresses, hints = { .ai_socktype = SOCK_STREAM };
	int error = getaddrinfo(host, place->port, &hints, &addresses), fd = -1;

	if (error)
		errx(EXIT_FAILURE, "cannot look up %s: %s", host, gai_strerror(error));
	for (const struct addrinfo *each = addresses; each && fd < 0; each = each->ai_next) {
		fd = open_socket(place, each->ai_family);
		if (fd >= 0 && !start(fd, each))
			break;
		error = errno;
		if (fd >= 0)
			close(fd);
		fd = -1;
	}
	freeaddrinfo(addresses);
	errno = error;
	return fd;
}

static const char *advice(const struct place *place, int error)
{
	if (error == ECONNREFUSED)
		return place->tcp ? "; is sdpconnect server --tcp running there?" :
				    "; is sdpconnect server running there, without --tcp?";
	if (error == ENETUNREACH && !place->tcp)
		return "; SDP needs the peer's IPoIB address, and an Active port";
	return "";
}

int connect_to(const struct place *place)
{
	int fd = open_at(place, place->host, start_connecting);

	if (fd < 0)
		errx(EXIT_FAILURE, "cannot connect to %s port %s over %s: %s%s", place->host,
		     place->port, transport_of(place), strerror(errno), advice(place, errno));
	return fd;
}

int listen_at(const struct place *place)
{
	int fd = open_at(place, place->host ?: "::", start_listening);

	if (fd < 0 && errno == EAFNOSUPPORT && !place->host)
		fd = open_at(place, "0.0.0.0", start_listening);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot listen on %s port %s", transport_of(place), place->port);
	return fd;
}

const char *send_all(int fd, const void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t sent = send(fd, (const char *)data + done, length - done, 0);

		if (sent < 0 && errno != EINTR)
			return strerror(errno);
		done += sent > 0 ? sent : 0;
	}
	return NULL;
}

const char *receive_all(int fd, void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t received = recv(fd, (char *)data + done, length - done, 0);

		if (!received)
			return "the peer closed the connection early";
		if (received < 0 && errno != EINTR)
			return strerror(errno);
		done += received > 0 ? received : 0;
	}
	return NULL;
}

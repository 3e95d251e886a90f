// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "libsdp.h"

socklen_t address_length(int family)
{
	return family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
}

struct endpoint endpoint_of(const union address *address)
{
	struct endpoint endpoint = { .port = ntohs(address->v4.sin_port) };

	if (address->any.sa_family == AF_INET6) {
		endpoint.host = address->v6.sin6_addr;
	} else {
		endpoint.host.s6_addr16[5] = 0xffff;
		endpoint.host.s6_addr32[3] = address->v4.sin_addr.s_addr;
	}
	return endpoint;
}

struct endpoint local_endpoint(int fd)
{
	union address address = { .v6 = { } };

	getsockname(fd, &address.any, &(socklen_t){ sizeof(address) });
	return endpoint_of(&address);
}

struct endpoint_text endpoint_text(const struct endpoint *endpoint)
{
	bool v4 = IN6_IS_ADDR_V4MAPPED(&endpoint->host);
	char host[INET6_ADDRSTRLEN];
	struct endpoint_text text;

	inet_ntop(v4 ? AF_INET : AF_INET6, &endpoint->host.s6_addr32[v4 ? 3 : 0], host,
		  sizeof(host));
	snprintf(text.chars, sizeof(text.chars), v4 ? "%s:%hu" : "[%s]:%hu", host,
		 (unsigned short)endpoint->port);
	return text;
}

// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>

#include "libsdp.h"

/* Has @install put a listening SDP socket at or beside @fd. */
static int listen_by_sdp(int fd, int family, int backlog, int (*install)(int fd, int sdp))
{
	int sdp = open_sdp_like(fd, family), result;

	if (sdp < 0)
		return -1;
	result = libc()->listen(sdp, backlog) ?: install(fd, sdp);
	close_quietly(sdp);
	return result;
}

/* Keeps the address of a socket that was bound with IP_BIND_ADDRESS_NO_PORT. */
static int take_a_port(int fd)
{
	union address address;
	socklen_t length = sizeof(address);

	libc()->setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){ 0 }, sizeof(int));
	return getsockname(fd, &address.any, &length) ?: bind(fd, &address.any, length);
}

static int listen_by_both(int fd, int family, int backlog, const char *why)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct endpoint local;
	int error = 0;

	/* A socket that is not bound yet needs its port now, since the two must share it. */
	if (!local_endpoint(fd).port && take_a_port(fd))
		return -1;
	local = local_endpoint(fd);
	pthread_once(&once, prepare_to_accept);
	/* SDP first: whoever finds the TCP port open can count on the other. */
	if (listen_by_sdp(fd, family, backlog, attach_twin))
		error = errno;
	if (libc()->listen(fd, backlog)) {
		note_close(fd);
		return -1;
	}
	/* Whoever has the SDP port gets this server's clients. */
	if (error)
		say(error == EADDRINUSE ? ERROR : WARNING, "listen on %s: TCP (%s), since %s",
		    endpoint_text(&local).chars, why, sdp_failure(error));
	else
		say(SUMMARY, "listen on %s: SDP and TCP (%s)", endpoint_text(&local).chars, why);
	return 0;
}

static int begin_listening(int fd, int family, int backlog)
{
	struct endpoint local = local_endpoint(fd);
	struct endpoint_text text = endpoint_text(&local);
	struct choice choice = choose(SERVER, &local);

	close_deserted_twins();
	if (choice.transport == USE_BOTH)
		return listen_by_both(fd, family, backlog, choice.why);
	if (choice.transport == USE_TCP) {
		say(SUMMARY, "listen on %s: TCP (%s)", text.chars, choice.why);
		return libc()->listen(fd, backlog);
	}
	if (listen_by_sdp(fd, family, backlog, replace_socket)) {
		say(ERROR, "listen on %s: SDP only (%s), but %s", text.chars, choice.why,
		    sdp_failure(errno));
		return -1;
	}
	say(SUMMARY, "listen on %s: SDP (%s)", text.chars, choice.why);
	return 0;
}

EXPORTED int listen(int fd, int backlog)
{
	int twin = twin_of(fd), family = idle_tcp_family(fd);

	if (twin >= 0)
		libc()->listen(twin, backlog);
	else if (family != AF_UNSPEC)
		return begin_listening(fd, family, backlog);
	return libc()->listen(fd, backlog);
}

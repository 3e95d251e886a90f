// SPDX-License-Identifier: GPL-2.0
/*
 * Under "both", connect() waits for SDP's answer even on a non-blocking socket.
 * The descriptor then never changes while the program polls it or hands it on.
 */
#include <pthread.h>

#include "libsdp.h"

#define SHUN_MS		30000
#define SHUNNED_PEERS	64

/* Peers that let an attempt time out. An event loop should not wait for them again and again. */
static struct {
	pthread_mutex_t lock;	/* only ever tried, so fork() and signal handlers cannot hang on it */
	struct {
		struct endpoint peer;
		long long until;
	} list[SHUNNED_PEERS];
	unsigned int next;
} shunned = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void shun(const struct endpoint *peer)
{
	if (pthread_mutex_trylock(&shunned.lock))
		return;
	shunned.list[shunned.next].peer = *peer;
	shunned.list[shunned.next].until = now_ms() + SHUN_MS;
	shunned.next = (shunned.next + 1) % SHUNNED_PEERS;
	pthread_mutex_unlock(&shunned.lock);
}

static bool is_shunned(const struct endpoint *peer)
{
	long long now = now_ms();
	bool found = false;

	if (pthread_mutex_trylock(&shunned.lock))
		return false;
	for (int i = 0; i < SHUNNED_PEERS; i++)
		found |= shunned.list[i].until > now && shunned.list[i].peer.port == peer->port &&
			 IN6_ARE_ADDR_EQUAL(&shunned.list[i].peer.host, &peer->host);
	pthread_mutex_unlock(&shunned.lock);
	return found;
}

/* Returns 0 once @sdp is connected, or an errno. */
static int attempt(int sdp, const union address *address)
{
	long long deadline = now_ms() + connect_timeout_ms();
	struct pollfd answer = { .fd = sdp, .events = POLLOUT };

	if (!libc()->connect(sdp, &address->any, address_length(address->any.sa_family)))
		return 0;
	if (errno != EINPROGRESS)
		return errno;
	for (long long left; (left = deadline - now_ms()) > 0;)
		if (libc()->poll(&answer, 1, left) > 0)
			return int_option(sdp, SOL_SOCKET, SO_ERROR);
	return ETIMEDOUT;
}

/* Puts an SDP socket at @fd, connected if there is an @address. Returns 0 or an errno. */
static int convert(int fd, int family, const union address *address)
{
	int sdp = open_sdp_like(fd, family), error, cancelling;

	if (sdp < 0)
		return errno;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
	error = address ? attempt(sdp, address) : 0;
	if (!error && replace_socket(fd, sdp))
		error = errno;
	close_quietly(sdp);
	pthread_setcancelstate(cancelling, NULL);
	return error;
}

/* Returns why TCP has to do, or NULL if @fd is now connected by SDP. */
static const char *try_sdp(int fd, const union address *address, const struct endpoint *peer)
{
	int error;

	if (is_shunned(peer))
		return "SDP got no answer a moment ago";
	error = convert(fd, address->any.sa_family, address);
	if (error == ETIMEDOUT)
		shun(peer);
	return error ? sdp_failure(error) : NULL;
}

/* Returns 0 if the program's own call is to follow, on whichever socket is at @fd by then. */
static int prepare(int fd, const union address *address)
{
	struct endpoint peer = endpoint_of(address);
	struct endpoint_text text = endpoint_text(&peer);
	struct choice choice = choose(CLIENT, &peer);
	const char *obstacle;
	int error;

	if (choice.transport == USE_TCP) {
		say(SUMMARY, "connect to %s: TCP (%s)", text.chars, choice.why);
		return 0;
	}
	if (choice.transport == USE_SDP) {
		error = convert(fd, address->any.sa_family, NULL);
		if (error)
			say(ERROR, "connect to %s: SDP only (%s), but %s", text.chars, choice.why,
			    sdp_failure(error));
		else
			say(SUMMARY, "connect to %s: SDP (%s)", text.chars, choice.why);
		return error;
	}
	obstacle = try_sdp(fd, address, &peer);
	if (obstacle) {
		say(SUMMARY, "connect to %s: TCP (%s), since %s", text.chars, choice.why, obstacle);
		return 0;
	}
	say(SUMMARY, "connect to %s: SDP (%s)", text.chars, choice.why);
	/* As after any connect that began without blocking, one more call returns 0. */
	return libc()->fcntl(fd, F_GETFL) & O_NONBLOCK ? EINPROGRESS : 0;
}

EXPORTED int connect(int fd, __CONST_SOCKADDR_ARG given, socklen_t length)
{
	int saved = errno, error = 0;
	union address address;

	if (is_tcp_address(fd, given.__sockaddr__, length, &address))
		error = prepare(fd, &address);
	if (error)
		return fail(error);
	errno = saved;
	return libc()->connect(fd, given, length);
}

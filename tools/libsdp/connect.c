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

static bool blocks(int fd)
{
	return !(libc()->fcntl(fd, F_GETFL) & O_NONBLOCK);
}

/*
 * Returns 0 once @sdp is connected, or an errno. That is EINTR or EINPROGRESS if a
 * signal or SO_SNDTIMEO would have ended the program's own call on @fd.
 */
static int attempt(int fd, int sdp, const union address *address)
{
	bool blocking = blocks(fd);
	long long ours = now_ms() + connect_timeout_ms();
	long long its = blocking ? deadline_of(fd, SO_SNDTIMEO) : FOREVER;
	long long deadline = its != FOREVER && its < ours ? its : ours;
	struct pollfd answer = { .fd = sdp, .events = POLLOUT };

	if (!libc()->connect(sdp, &address->any, address_length(address->any.sa_family)))
		return 0;
	if (errno != EINPROGRESS)
		return errno;
	while (libc()->poll(&answer, 1, 0) <= 0) {
		if (!wait_like_a_socket(answer, (struct pollfd){ .fd = -1 }, deadline,
					blocking && its == FOREVER))
			continue;
		if (errno == EAGAIN)
			return deadline == ours ? ETIMEDOUT : EINPROGRESS;
		if (errno != EINTR || blocking)
			return errno;
	}
	return int_option(sdp, SOL_SOCKET, SO_ERROR);
}

/* Puts an SDP socket at @fd, connected if there is an @address. Returns 0 or an errno. */
static int convert(int fd, int family, const union address *address)
{
	ino_t inode = socket_inode(fd);
	int sdp = open_sdp_like(fd, family), error, cancelling;

	if (sdp < 0)
		return errno;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
	error = address ? attempt(fd, sdp, address) : 0;
	/* Another thread may have closed it meanwhile, and opened something else. */
	if (socket_inode(fd) != inode)
		error = EBADF;
	if (!error && replace_socket(fd, sdp))
		error = errno;
	close_quietly(sdp);
	pthread_setcancelstate(cancelling, NULL);
	return error;
}

/* A connect() that was cut short goes on by itself, and the program may poll for its end. */
static void start_tcp(int fd, const union address *address)
{
	int flags = libc()->fcntl(fd, F_GETFL);

	libc()->fcntl(fd, F_SETFL, flags | O_NONBLOCK);
	libc()->connect(fd, &address->any, address_length(address->any.sa_family));
	libc()->fcntl(fd, F_SETFL, flags);
}

/* Returns as prepare() does. */
static int try_sdp(int fd, const union address *address, const char *why)
{
	struct endpoint peer = endpoint_of(address);
	struct endpoint_text text = endpoint_text(&peer);
	int error;

	if (is_shunned(&peer)) {
		say(SUMMARY, "connect to %s: TCP (%s), since SDP got no answer a moment ago",
		    text.chars, why);
		return 0;
	}
	error = convert(fd, address->any.sa_family, address);
	if (error == EBADF)
		return error;
	if (!error) {
		say(SUMMARY, "connect to %s: SDP (%s)", text.chars, why);
		/* As after any connect that began without blocking, one more call returns 0. */
		return blocks(fd) ? 0 : EINPROGRESS;
	}
	say(SUMMARY, "connect to %s: TCP (%s), since %s", text.chars, why, sdp_failure(error));
	if (error == ETIMEDOUT)
		shun(&peer);
	if (error != EINTR && error != EINPROGRESS)
		return 0;
	start_tcp(fd, address);
	return error;
}

/* Returns 0 if the program's own call is to follow, on whichever socket is at @fd by then. */
static int prepare(int fd, const union address *address)
{
	struct endpoint peer = endpoint_of(address);
	struct endpoint_text text = endpoint_text(&peer);
	struct choice choice = choose(CLIENT, &peer);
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
	return try_sdp(fd, address, choice.why);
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

// SPDX-License-Identifier: GPL-2.0
/*
 * wild_sdp SEED ROUNDS: wild socket calls beside a bystander; see wild.h. Several threads share a
 * few descriptors. All addresses are this host's, and all that they ever send is one letter.
 */
#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include "../../../include/uapi/linof/sdp.h"
#include "wild.h"

#define THREADS		3
#define CALLS		120
#define FIRST_FD	100
#define FDS		8
#define BYSTANDER_PORT	19999
#define FIRST_PORT	20000
#define PORTS		3
#define BUFFER_SIZE	(40 * PAGE)
#define LETTER		'w'
#define UNUSED		__attribute__((unused))

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	char room[200];
};

/* An inaccessible page follows each thread's buffer. */
static __thread char *buffer;
static unsigned int round_seed;
static atomic_int playing;
static int letters_file;

static union address loopback(int port)
{
	return (union address){ .v4 = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } } };
}

static int sdp_socket(void)
{
	int fd = socket(AF_INET_SDP, SOCK_STREAM, 0);

	CHECK(fd >= 0);
	return fd;
}

static bool connect_pair(int port, int pair[2])
{
	int listener = sdp_socket();
	union address at = loopback(port);
	socklen_t size = sizeof(at.v4);

	pair[0] = sdp_socket();
	pair[1] = -1;
	if (!bind(listener, &at.any, size) && !listen(listener, 1) &&
	    !getsockname(listener, &at.any, &size) && !connect(pair[0], &at.any, size))
		pair[1] = accept(listener, NULL, NULL);
	/* The bystander goes on listening. */
	if (!port)
		close(listener);
	return pair[1] >= 0;
}

static void *echo(void *socket)
{
	static char bytes[BUFFER_SIZE];

	for (int fd = *(int *)socket;;) {
		ssize_t got = read(fd, bytes, sizeof(bytes));

		CHECK(got > 0 && write(fd, bytes, got) == got);
	}
}

/* Every eighth message is long enough to go without a copy. */
static void stand_by(struct bystander *bystander)
{
	static uint64_t sent[20 * PAGE / 8], back[COUNT(sent)];
	pthread_t thread;
	int pair[2];

	CHECK(connect_pair(BYSTANDER_PORT, pair) && !pthread_create(&thread, NULL, echo, &pair[1]));
	for (;; bystander->exchanges++) {
		ssize_t size = bystander->exchanges % 8 ? PAGE : sizeof(sent);

		fill_with_secret(sent, size / 8, bystander->exchanges);
		CHECK(write(pair[0], sent, size) == size);
		CHECK(recv(pair[0], back, size, MSG_WAITALL) == size && !memcmp(sent, back, size));
		usleep(10000);
	}
}

static int any_fd(void)
{
	return FIRST_FD + below(FDS);
}

/* This closes a socket that other threads may be using. */
static int install(int fd)
{
	if (fd < 0)
		return -1;
	dup2(fd, any_fd());
	return close(fd);
}

static int new_socket(int fd UNUSED)
{
	return install(socket(AF_INET_SDP + below(2), SOCK_STREAM | below(2) * SOCK_NONBLOCK,
			      below(8) ? 0 : wild_word(0)));
}

static int new_pair(int fd UNUSED)
{
	sigset_t nudge, before;
	int pair[2];

	sigemptyset(&nudge);
	sigaddset(&nudge, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &nudge, &before);
	CHECK(connect_pair(0, pair));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return install(pair[0]) | install(pair[1]);
}

static socklen_t any_address(union address *at)
{
	const int families[] = { AF_UNSPEC, AF_INET_SDP, AF_UNIX, UINT16_MAX };

	memset(at, 0, sizeof(*at));
	if (below(3))
		at->v4 = loopback(FIRST_PORT + below(PORTS)).v4;
	else
		at->v6 = (struct sockaddr_in6){ AF_INET6, htons(FIRST_PORT), 0, in6addr_loopback, 0 };
	if (!below(4))
		at->any.sa_family = ONE_OF(families);
	return below(8) ? sizeof(at->v6) : below(sizeof(*at));
}

static int bind_and_listen(int fd)
{
	union address at;
	socklen_t size = any_address(&at);
	int bound = bind(fd, &at.any, size);

	return below(3) ? listen(fd, wild_word(1)) : bound;
}

static int connect_anywhere(int fd)
{
	union address at;
	socklen_t size = any_address(&at);

	return connect(fd, &at.any, size);
}

static int accept_or_name(int fd)
{
	socklen_t size = below(4) ? sizeof(union address) : wild_word(16) % sizeof(union address);
	union address at = { .room = {} };
	int result = !below(3) ? getsockname(fd, &at.any, &size) :
		     !below(2) ? getpeername(fd, &at.any, &size) :
				 install(accept4(fd, &at.any, &size, below(2) * SOCK_NONBLOCK));

	check_nothing_leaks("an address", &at, sizeof(at));
	return result;
}

static int steal_port(int fd)
{
	union address at = loopback(BYSTANDER_PORT);

	fd = sdp_socket();
	at.v4.sin_addr.s_addr *= below(2);
	CHECK(!setsockopt(fd, SOL_SOCKET, below(2) ? SO_REUSEADDR : SO_REUSEPORT, &(int){ 1 }, 4));
	CHECK(bind(fd, &at.any, sizeof(at.v4)) && errno == EADDRINUSE);
	close(fd);
	return -1;
}

static int any_flags(void)
{
	const int flags[] = {
		0, 0, 0, 0, MSG_OOB, MSG_PEEK, MSG_TRUNC, MSG_DONTWAIT, MSG_WAITALL, MSG_MORE,
		1 << below(31),
	};
	int first = ONE_OF(flags);

	return first | ONE_OF(flags);
}

/* The last piece may run into the inaccessible page. */
static struct msghdr any_pieces(struct iovec pieces[2])
{
	const size_t sizes[] = { 0, 1, below(200), below(5 * PAGE), BUFFER_SIZE / 2 };

	pieces[0] = (struct iovec){ buffer + below(PAGE), ONE_OF(sizes) };
	pieces[1] = (struct iovec){ buffer + BUFFER_SIZE / 2 + below(2) * PAGE, ONE_OF(sizes) };
	return (struct msghdr){ .msg_iov = pieces, .msg_iovlen = 1 + below(2) };
}

static int send_letters(int fd)
{
	struct iovec pieces[2];
	struct msghdr message = any_pieces(pieces);

	if (!below(8))
		return sendfile(fd, letters_file, &(off_t){ below(PAGE) }, wild_word(PAGE));
	return sendmsg(fd, &message, any_flags());
}

static int receive_letters(int fd)
{
	struct iovec pieces[2];
	struct msghdr message = any_pieces(pieces);
	int result = recvmsg(fd, &message, any_flags());

	if (*buffer != LETTER || memcmp(buffer, buffer + 1, BUFFER_SIZE - 1) != 0)
		errx(1, "a socket gave bytes that were never sent");
	return result;
}

static int use_option(int fd)
{
	const int levels[] = { SOL_SOCKET, SOL_SOCKET, SOL_TCP, SOL_TCP, SOL_IP, SOL_IPV6 };
	int level = ONE_OF(levels), name = below(level == SOL_SOCKET || !below(4) ? 84 : 28);
	uint32_t value[64] = { wild_word(1), wild_word(0) };
	socklen_t size = below(4) ? 4U << below(3) : below(sizeof(value));
	int result = setsockopt(fd, level, name, value, size);

	memset(value, 0, sizeof(value));
	size = below(4) ? sizeof(value) : size;
	getsockopt(fd, level, name, value, &size);
	check_nothing_leaks("an option", value, sizeof(value));
	return result;
}

static int control(int fd)
{
	const int requests[] = { SIOCINQ, SIOCOUTQ, SIOCOUTQNSD, SIOCATMARK, FIONBIO, FIOASYNC,
				 SIOCGSTAMP_OLD, SIOCPROTOPRIVATE };
	uint32_t value[16] = { below(2) };
	int result = ioctl(fd, ONE_OF(requests), value);

	check_nothing_leaks("an ioctl's answer", value, sizeof(value));
	poll(&(struct pollfd){ fd, below(UINT16_MAX), 0 }, 1, 0);
	return result;
}

static int shut(int fd)
{
	return shutdown(fd, below(4));
}

static void *play(void *number)
{
	static int (*const seldom[])(int fd) = {
		new_socket, new_pair, new_pair, bind_and_listen, bind_and_listen, connect_anywhere,
		connect_anywhere, accept_or_name, steal_port, shut,
	};
	static int (*const often[])(int fd) = {
		send_letters, send_letters, receive_letters, receive_letters, use_option, use_option,
		control,
	};

	seed_dice(round_seed, (uintptr_t)number);
	buffer = memset(map_memory(BUFFER_SIZE + PAGE, PROT_READ | PROT_WRITE), LETTER, BUFFER_SIZE);
	CHECK(!mprotect(buffer + BUFFER_SIZE, PAGE, PROT_NONE));
	CHECK(pwrite(letters_file, buffer, BUFFER_SIZE, 0) == BUFFER_SIZE);
	new_pair(0);
	for (int i = 0; i < CALLS; i++)
		count_call((below(5) ? ONE_OF(often) : ONE_OF(seldom))(any_fd()) >= 0);
	playing--;
	for (;;)
		pause();
}

static void interrupt(int signal UNUSED)
{
}

/* Signals end the calls that would wait for ever. The round ends with all its sockets open. */
static void play_round(unsigned int seed, const struct bystander *known UNUSED)
{
	pthread_t threads[THREADS];

	CHECK(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = interrupt }, NULL));
	signal(SIGPIPE, SIG_IGN);
	letters_file = memfd_create("letters", 0);
	round_seed = seed;
	playing = THREADS;
	for (uintptr_t i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, play, (void *)i + 1));
	while (playing) {
		usleep(10000);
		pthread_kill(ONE_OF(threads), SIGUSR1);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: wild_sdp SEED ROUNDS");
	return run_wild(strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10), stand_by, play_round);
}

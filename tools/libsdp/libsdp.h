/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A program's socket stays the TCP socket that it asked for until connect() or
 * listen(), when the address is known. Then it is left alone, or an SDP socket
 * takes over its descriptor, or (a listener under "both") it gets a twin: an
 * SDP listener at a descriptor that the program does not know of.
 *
 * Reading and writing never pass through this library.
 */
#ifndef LIBSDP_H
#define LIBSDP_H

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define PRINTF(format, first)	__attribute__((__format__(printf, format, first)))
#define EXPORTED		__attribute__((visibility("default")))

/* libc.c: the functions that this library stands in front of. */
#define FOR_EACH_LIBC_CALL(f)							\
	f(accept4) f(bind) f(close) f(close_range) f(closefrom) f(connect)	\
	f(dup) f(dup2) f(dup3) f(epoll_ctl) f(fcntl) f(fcntl64) f(getsockopt)		\
	f(listen) f(poll) f(ppoll) f(pselect) f(select) f(setsockopt) f(shutdown)

struct libc {
#define DECLARE(name) typeof(name) *(name);
	FOR_EACH_LIBC_CALL(DECLARE)
#undef DECLARE
};

const struct libc *libc(void);

static inline int fail(int error)
{
	errno = error;
	return -1;
}

static inline long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* address.c */
union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* An IPv4 address is held in its mapped form, from whichever kind of socket it came. */
struct endpoint {
	struct in6_addr host;
	unsigned int port;
};

struct endpoint_text {
	char chars[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

socklen_t address_length(int family);
struct endpoint endpoint_of(const union address *address);
struct endpoint local_endpoint(int fd);
struct endpoint_text endpoint_text(const struct endpoint *endpoint);

/* parse.c and config.c */
enum transport { USE_TCP, USE_SDP, USE_BOTH };
enum role { SERVER, CLIENT };
enum destination { TO_STDERR, TO_SYSLOG, TO_FILE };

struct rule {
	enum transport transport;
	enum role role;
	const char *program;
	bool any_host;
	struct in6_addr network;
	unsigned int prefix;	/* of 128 bits */
	unsigned int first_port, last_port;
	unsigned int line;
};

struct log_settings {
	enum destination destination;
	const char *file;
	unsigned int min_level;
};

struct statement {
	enum { BLANK, USE, LOG } kind;
	struct rule rule;
	struct log_settings log;	/* on entry, the settings so far */
	char error[200];
};

/* Cuts @line up, and leaves pointers into it. */
bool parse_statement(char *line, struct statement *statement);

struct choice {
	enum transport transport;
	char why[64];
};

struct choice choose(enum role role, const struct endpoint *endpoint);
int connect_timeout_ms(void);
const char *program_name(void);

/* log.c. Logging keeps errno. */
enum level { RULE_MISS = 3, RULE_HIT = 4, SUMMARY = 7, WARNING = 8, ERROR = 9 };

extern struct log_settings log_settings;
PRINTF(2, 3) void say(enum level level, const char *format, ...);

/* descriptors.c: what has been done with each descriptor. */
ino_t socket_inode(int fd);
void close_deserted_twins(void);
void note_watch(int epoll, int op, int fd, const struct epoll_event *event);
void note_copy(int fd, int copy);
void note_close(int fd);
bool any_twins(void);
bool is_twin(int fd);
int next_twin(unsigned int first, unsigned int last);
void note_range_close(unsigned int first, unsigned int last);
int twin_of(int fd);
/* These act on @fd and on all its copies. The caller still has to close @sdp. */
int replace_socket(int fd, int sdp);
int attach_twin(int fd, int sdp);

/* convert.c */
int int_option(int fd, int level, int name);
int idle_tcp_family(int fd);
bool is_tcp_address(int fd, const struct sockaddr *given, socklen_t length, union address *copy);
int open_sdp(int family);
int open_sdp_like(int fd, int family);
const char *sdp_failure(int error);
void close_quietly(int fd);

/* restart.c */
#define FOREVER	(-1)

long long deadline_of(int fd, int timeout_option);
int wait_like_a_socket(struct pollfd first, struct pollfd second, long long deadline, bool restarts);

/* accept.c */
void prepare_to_accept(void);	/* once, before the first twin */

#endif

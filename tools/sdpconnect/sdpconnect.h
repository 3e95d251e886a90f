/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A client sends a request, and the server answers with a verdict on it. In a
 * stream the client then sends its messages, and the server answers with a
 * verdict on them. In a ping-pong the server sends each message back.
 */
#ifndef SDPCONNECT_H
#define SDPCONNECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAGIC		"sdpconn1"
#define LARGEST_MESSAGE	(16 << 20)
#define MOST_MESSAGES	100000000
#define EXIT_USAGE	2

enum mode { STREAM, PINGPONG, SERVER };

/* Numbers are big-endian. */
struct request {
	char magic[8];
	uint32_t mode, verify, size, count;
	uint64_t seed;
};

/* A verdict is one of these, or the offset of the first wrong byte. */
#define VERDICT_GOOD	UINT64_MAX
#define VERDICT_REFUSED	(UINT64_MAX - 1)

struct job {
	enum mode mode;
	bool verify;
	uint32_t size, count;
	uint64_t seed;
};

struct place {
	const char *host;	/* NULL: all of a server's addresses */
	const char *port;
	bool tcp;
};

/* link.c. The first two end the program if they fail. */
int connect_to(const struct place *place);
int listen_at(const struct place *place);
const char *transport_of(const struct place *place);
void send_at_once(int fd);
/* These return NULL, or what went wrong. */
const char *send_all(int fd, const void *data, size_t length);
const char *receive_all(int fd, void *data, size_t length);

/* pattern.c: each byte depends on the seed and on its offset in the stream. */
void fill_message(const struct job *job, uint32_t number, unsigned char *message);
uint64_t check_message(const struct job *job, uint32_t number, const unsigned char *message);

void run_client(const struct place *place, const struct job *job);
bool run_server(const struct place *place, bool once);

#endif

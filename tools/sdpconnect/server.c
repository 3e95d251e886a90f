// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sdpconnect.h"

#define MOST_CLIENTS 64

static atomic_int clients;

static const char *send_verdict(int fd, uint64_t verdict)
{
	verdict = htobe64(verdict);
	return send_all(fd, &verdict, sizeof(verdict));
}

static const char *receive_request(int fd, struct job *job)
{
	struct request request;
	const char *problem = receive_all(fd, &request, sizeof(request));

	if (problem)
		return problem;
	if (memcmp(request.magic, MAGIC, sizeof(request.magic)) != 0 ||
	    be32toh(request.mode) > PINGPONG)
		return "it is no client of this sdpconnect";
	*job = (struct job){ be32toh(request.mode), request.verify, be32toh(request.size),
			     be32toh(request.count), be64toh(request.seed) };
	if (!job->size || job->size > LARGEST_MESSAGE || job->count > MOST_MESSAGES)
		return "its request is past the limits";
	return NULL;
}

/* After wrong data the rest is still taken, so that the client comes to read the verdict. */
static const char *exchange(int fd, const struct job *job, unsigned char *message)
{
	const char *problem = send_verdict(fd, VERDICT_GOOD);
	uint64_t verdict = VERDICT_GOOD;

	for (uint32_t number = 0; !problem && number < job->count; number++) {
		problem = receive_all(fd, message, job->size);
		if (problem)
			break;
		if (job->mode == PINGPONG)
			problem = send_all(fd, message, job->size);
		else if (job->verify && verdict == VERDICT_GOOD)
			verdict = check_message(job, number, message);
	}
	if (!problem && job->mode == STREAM)
		problem = send_verdict(fd, verdict);
	return verdict == VERDICT_GOOD ? problem : "wrong data";
}

static bool serve(int fd)
{
	struct sockaddr_storage peer = { };
	socklen_t length = sizeof(peer);
	char host[NI_MAXHOST] = "a client";
	unsigned char *message = NULL;
	const char *problem;
	struct job job;

	if (!getpeername(fd, (struct sockaddr *)&peer, &length))
		getnameinfo((struct sockaddr *)&peer, length, host, sizeof(host), NULL, 0,
			    NI_NUMERICHOST);
	send_at_once(fd);
	problem = receive_request(fd, &job);
	if (!problem && !(message = malloc(job.size)))
		problem = "out of memory";
	if (problem)
		send_verdict(fd, VERDICT_REFUSED);
	else
		problem = exchange(fd, &job, message);
	if (problem)
		warnx("%s: %s", host, problem);
	else
		printf("%s: %u messages of %u bytes\n", host, job.count, job.size);
	free(message);
	close(fd);
	return !problem;
}

static void *serve_in_thread(void *fd)
{
	pthread_detach(pthread_self());
	serve((intptr_t)fd);
	clients--;
	return NULL;
}

static void start_serving(int fd)
{
	pthread_t thread;

	if (clients++ < MOST_CLIENTS &&
	    !pthread_create(&thread, NULL, serve_in_thread, (void *)(intptr_t)fd))
		return;
	clients--;
	warnx("refusing a client: %d are being served", clients);
	send_verdict(fd, VERDICT_REFUSED);
	close(fd);
}

bool run_server(const struct place *place, bool once)
{
	int listener = listen_at(place);

	setlinebuf(stdout);
	printf("listening on %s port %s\n", transport_of(place), place->port);
	for (;;) {
		int fd = accept(listener, NULL, NULL);

		if (fd < 0 && errno != EINTR && errno != ECONNABORTED)
			err(EXIT_FAILURE, "cannot accept");
		if (fd >= 0 && once)
			return serve(fd);
		if (fd >= 0)
			start_serving(fd);
	}
}

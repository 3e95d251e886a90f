// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "sdpconnect.h"

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void must(const char *problem)
{
	if (problem)
		errx(EXIT_FAILURE, "%s", problem);
}

static void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

static void must_be_good(uint64_t verdict)
{
	if (verdict != VERDICT_GOOD)
		errx(EXIT_FAILURE, "wrong data at byte %" PRIu64, verdict);
}

static uint64_t receive_verdict(int fd)
{
	uint64_t verdict;

	must(receive_all(fd, &verdict, sizeof(verdict)));
	return be64toh(verdict);
}

static void ask(int fd, const struct job *job)
{
	struct request request = {
		.mode = htobe32(job->mode), .verify = htobe32(job->verify),
		.size = htobe32(job->size), .count = htobe32(job->count),
		.seed = htobe64(job->seed),
	};

	memcpy(request.magic, MAGIC, sizeof(request.magic));
	must(send_all(fd, &request, sizeof(request)));
	if (receive_verdict(fd) != VERDICT_GOOD)
		errx(EXIT_FAILURE, "the peer refuses: it is busy, or no server of this sdpconnect");
}

static void print_totals(const char *transport, const struct job *job, double seconds)
{
	printf("%s: %u %s of %u bytes in %.3f s, %s\n", transport, job->count,
	       job->mode == STREAM ? "messages" : "round trips", job->size, seconds,
	       job->verify ? "verified" : "not verified");
	printf("bandwidth: %.3f MB/s%s\n", (double)job->count * job->size / seconds / 1e6,
	       job->mode == STREAM ? "" : " each way");
}

static void stream(int fd, const char *transport, const struct job *job, unsigned char *message)
{
	double start = now();

	for (uint32_t number = 0; number < job->count; number++) {
		if (job->verify)
			fill_message(job, number, message);
		must(send_all(fd, message, job->size));
	}
	must_be_good(receive_verdict(fd));
	print_totals(transport, job, now() - start);
}

static void bounce(int fd, const struct job *job, const unsigned char *out, unsigned char *back)
{
	must(send_all(fd, out, job->size));
	must(receive_all(fd, back, job->size));
}

static int by_value(const void *left, const void *right)
{
	float a = *(const float *)left, b = *(const float *)right;

	return (a > b) - (a < b);
}

static void pingpong(int fd, const char *transport, const struct job *job, unsigned char *message)
{
	unsigned char *back = allocate(job->size, 1);
	float *us = allocate(job->count, sizeof(*us));
	double total = 0;

	for (uint32_t number = 0; number < job->count; number++) {
		double start;

		fill_message(job, number, message);
		start = now();
		bounce(fd, job, message, back);
		us[number] = (float)((now() - start) * 1e6);
		total += us[number];
		must_be_good(check_message(job, number, back));
	}
	qsort(us, job->count, sizeof(*us), by_value);
	print_totals(transport, job, total / 1e6);
	printf("round trip: mean %.1f us, min %.1f, median %.1f, 99%% %.1f, max %.1f\n",
	       total / job->count, us[0], us[job->count / 2], us[job->count * 99ULL / 100],
	       us[job->count - 1]);
	free(us);
	free(back);
}

static void bare_pingpong(int fd, const char *transport, const struct job *job,
			  unsigned char *message)
{
	double start = now(), seconds;

	for (uint32_t number = 0; number < job->count; number++)
		bounce(fd, job, message, message);
	seconds = now() - start;
	print_totals(transport, job, seconds);
	printf("round trip: mean %.1f us\n", seconds * 1e6 / job->count);
}

void run_client(const struct place *place, const struct job *job)
{
	unsigned char *message = allocate(job->size, 1);
	int fd = connect_to(place);

	fill_message(job, 0, message);
	if (job->mode == PINGPONG)
		send_at_once(fd);
	ask(fd, job);
	if (job->mode == STREAM)
		stream(fd, transport_of(place), job, message);
	else if (job->verify)
		pingpong(fd, transport_of(place), job, message);
	else
		bare_pingpong(fd, transport_of(place), job, message);
	close(fd);
	free(message);
}

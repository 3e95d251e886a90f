// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "sdpconnect.h"

#define DEFAULT_PORT	"5027"
#define DEFAULT_COUNT	1000
#define STREAM_SIZE	(1 << 20)

static const char usage[] =
	"usage: sdpconnect server [--tcp] [--once] [[ADDRESS] PORT]\n"
	"       sdpconnect client|pingpong [--tcp] [--bare] [-s SIZE] [-n COUNT] HOST [PORT]\n"
	"Checks and measures a connection over SDP. The port is " DEFAULT_PORT " unless given.\n"
	"  client             sends a stream, and reports the bandwidth\n"
	"  pingpong           has each message sent back, and reports the latency\n"
	"  -t, --tcp          use TCP\n"
	"  -1, --once         end after one client\n"
	"  -s, --size SIZE    of a message, such as 100, 64K or 1M (client: 1M; pingpong: 1)\n"
	"  -n, --count COUNT  of messages (1000)\n"
	"  -b, --bare         do not verify the data, nor time each round trip\n";

struct arguments {
	struct place place;
	struct job job;
	bool once;
};

static uint32_t parse_number(const char *what, const char *text, uint32_t most, bool with_unit)
{
	char *end;
	unsigned long long number = strtoull(text, &end, 10);
	int unit = with_unit ? toupper((unsigned char)*end) : 0;
	int shift = unit == 'K' ? 10 : unit == 'M' ? 20 : 0;

	if (!isdigit((unsigned char)*text) || end[!!shift] || !number || number > most >> shift)
		errx(EXIT_USAGE, "the %s must be from 1 to %u, not '%s'", what, most, text);
	return number << shift;
}

static void parse_options(int argc, char **argv, struct arguments *given)
{
	static const struct option long_options[] = {
		{ "tcp", no_argument, NULL, 't' },
		{ "once", no_argument, NULL, '1' },
		{ "size", required_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'n' },
		{ "bare", no_argument, NULL, 'b' },
		{ "help", no_argument, NULL, 'h' },
		{ }
	};
	int option;

	while ((option = getopt_long(argc, argv, "t1s:n:bh", long_options, NULL)) != -1) {
		switch (option) {
		case 't':
			given->place.tcp = true;
			break;
		case '1':
			given->once = true;
			break;
		case 's':
			given->job.size = parse_number("size", optarg, LARGEST_MESSAGE, true);
			break;
		case 'n':
			given->job.count = parse_number("count", optarg, MOST_MESSAGES, false);
			break;
		case 'b':
			given->job.verify = false;
			break;
		default:
			fputs(usage, option == 'h' ? stdout : stderr);
			exit(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
		}
	}
}

static void parse_words(int count, char **words, struct arguments *given)
{
	if (count >= 1 && count <= 3 && !strcmp(words[0], "server")) {
		given->job.mode = SERVER;
		given->place.host = count == 3 ? words[1] : NULL;
		given->place.port = count > 1 ? words[count - 1] : DEFAULT_PORT;
	} else if (count >= 2 && count <= 3 &&
		   (!strcmp(words[0], "client") || !strcmp(words[0], "pingpong"))) {
		given->job.mode = strcmp(words[0], "client") ? PINGPONG : STREAM;
		given->place.host = words[1];
		given->place.port = count == 3 ? words[2] : DEFAULT_PORT;
	} else {
		fputs(usage, stderr);
		exit(EXIT_USAGE);
	}
	parse_number("port", given->place.port, UINT16_MAX, false);
}

int main(int argc, char **argv)
{
	struct arguments given = { .job.verify = true };
	struct job *job = &given.job;

	parse_options(argc, argv, &given);
	parse_words(argc - optind, argv + optind, &given);
	signal(SIGPIPE, SIG_IGN);
	if (job->mode == SERVER) {
		if (job->size || job->count || !job->verify)
			errx(EXIT_USAGE, "-s, -n and --bare are the client's to choose");
		return run_server(&given.place, given.once) ? EXIT_SUCCESS : EXIT_FAILURE;
	}
	if (given.once)
		errx(EXIT_USAGE, "--once is for a server");
	job->size = job->size ?: job->mode == STREAM ? STREAM_SIZE : 1;
	job->count = job->count ?: DEFAULT_COUNT;
	if (getrandom(&job->seed, sizeof(job->seed), GRND_INSECURE) < 0)
		err(EXIT_FAILURE, "getrandom");
	run_client(&given.place, job);
	return EXIT_SUCCESS;
}

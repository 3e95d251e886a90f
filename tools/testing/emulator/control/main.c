// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "control/control.h"
#include "core/loop.h"
#include "fabric/capture.h"
#include "topology/topology.h"

static const char usage[] =
	"usage: ibemu CONTROL_SOCKET\n"
	"       ibemu --check TOPOLOGY\n"
	"Emulates an InfiniBand fabric, at first empty. Send `help` to the socket for commands.\n"
	"--check only reads a file that ibnetdiscover wrote, and lists its nodes and cables.\n";

static bool stopping;

static void stop(struct watch *watch)
{
	stopping = true;
}

static void watch_signals(void)
{
	static struct watch watch = { .ready = stop };
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	watch.fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (watch.fd < 0)
		err(1, "cannot watch for signals");
	watch_start(&watch);
}

static int check(const char *path)
{
	struct topology_error error;
	struct topology *topology = topology_read(path, &error);

	if (!topology) {
		topology_print_error(&error, path, stderr);
		return 1;
	}
	topology_print(topology, stdout);
	topology_free(topology);
	return 0;
}

int main(int argc, char **argv)
{
	int error;

	if (argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))) {
		fputs(usage, stdout);
		return 0;
	}
	if (argc == 3 && !strcmp(argv[1], "--check"))
		return check(argv[2]);
	if (argc != 2 || argv[1][0] == '-') {
		fputs(usage, stderr);
		return 2;
	}

	watch_signals();
	error = control_listen(argv[1]);
	if (error)
		errx(1, "cannot listen on %s: %s", argv[1], strerror(-error));

	while (!stopping)
		loop_turn(UINT64_MAX);

	capture_stop();
	unlink(argv[1]);
	return 0;
}

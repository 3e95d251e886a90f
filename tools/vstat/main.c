// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "vstat.h"

#define LONGEST_PERIOD	86400
#define EXIT_USAGE	2

static const char usage[] =
	"usage: vstat [-v] [-c] [-p SECONDS] [--json]\n"
	"Shows each RDMA adapter and its ports.\n"
	"  -v, --verbose         also limits, port details and the other end of each cable\n"
	"  -c, --counters        also the ports' counters\n"
	"  -p, --period SECONDS  repeat until interrupted\n"
	"      --json            each report as one line of JSON\n";

struct survey {
	const struct options *options;
	struct ibv_device **verbs_devices;
	unsigned int index;
	bool whole;
};

static bool open_and_report(const struct survey *survey, const char *name)
{
	struct adapter adapter = { .name = name, .options = survey->options };
	struct ibv_device **device = survey->verbs_devices;
	bool whole;

	while (device && *device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	if (!device || !*device) {
		report_text("error", "libibverbs does not find the device; %s",
			    exists("/sys/class/infiniband_verbs") ?
			    "install ibverbs-providers, and check /dev/infiniband" :
			    "load ib_uverbs");
		return false;
	}
	adapter.verbs = ibv_open_device(*device);
	if (!adapter.verbs) {
		report_text("error", "cannot open /dev/infiniband/%s: %s", (*device)->dev_name,
			    strerror(errno));
		return false;
	}
	whole = report_adapter(&adapter);
	ibv_close_device(adapter.verbs);
	return whole;
}

static void report_device(const char *name, void *context)
{
	struct survey *survey = context;

	report_begin_group(NULL);
	report_number("hca_idx", survey->index++);
	report_text("hca_name", "%s", name);
	report_owner(name);
	report_bus(name);
	report_firmware(name);
	survey->whole &= open_and_report(survey, name);
	report_end_group();
}

/* The list is sysfs's, so that a device which libibverbs cannot drive still shows. */
static bool report_all(const struct options *options, bool json)
{
	struct survey survey = { options, ibv_get_device_list(NULL), 0, true };

	report_begin(json);
	report_begin_list("adapters");
	for_each_name(report_device, &survey, RDMA_DEVICES);
	report_end_list();
	report_end();
	if (fflush(stdout))
		err(EXIT_FAILURE, "cannot write the report");
	if (survey.verbs_devices)
		ibv_free_device_list(survey.verbs_devices);
	warn_of_idle_cards();
	if (!survey.index)
		warnx("there is no RDMA device");
	return survey.index && survey.whole;
}

static unsigned int parse_period(const char *text)
{
	char *end;
	long seconds = strtol(text, &end, 10);

	if (*end || seconds < 1 || seconds > LONGEST_PERIOD)
		errx(EXIT_USAGE, "-p takes whole seconds from 1 to %d, not '%s'", LONGEST_PERIOD,
		     text);
	return seconds;
}

int main(int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "verbose", no_argument, NULL, 'v' },
		{ "counters", no_argument, NULL, 'c' },
		{ "period", required_argument, NULL, 'p' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ }
	};
	struct options options = { };
	unsigned int period = 0;
	bool json = false;
	int option;

	setlocale(LC_CTYPE, "C.UTF-8");
	while ((option = getopt_long(argc, argv, "vmcp:h", long_options, NULL)) != -1) {
		switch (option) {
		case 'v':
		case 'm':
			options.verbose = true;
			break;
		case 'c':
			options.counters = true;
			break;
		case 'p':
			period = parse_period(optarg);
			break;
		case 'j':
			json = true;
			break;
		default:
			fputs(usage, option == 'h' ? stdout : stderr);
			return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
		}
	}
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'; see vstat --help", argv[optind]);
	if (!period)
		return report_all(&options, json) ? EXIT_SUCCESS : EXIT_FAILURE;
	for (;;) {
		report_all(&options, json);
		sleep(period);
	}
}

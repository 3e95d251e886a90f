// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "control/control.h"
#include "tests/check.h"

static void check_reply(const char *request, const char *wanted)
{
	char *line = strdup(request), *text;
	size_t length;
	FILE *reply = open_memstream(&text, &length);

	command_run(line, reply);
	fclose(reply);
	if (strcmp(text, wanted) != 0)
		fprintf(stderr, "# `%s` gave %s", request, text);
	CHECK(!strcmp(text, wanted));
	free(text);
	free(line);
}

TEST(commands_build_a_fabric_however_they_are_typed)
{
	check_reply("switch s 4", "ok\n");
	check_reply("  SWITCH\tt   2 \r", "ok\n");
	check_reply("\r", "ok\n");
	check_reply("cable s:4 t:1", "ok\n");
	check_reply("ports", "s:4 Init 0\nt:1 Init 0\nok\n");
	check_reply("link t:1 Down", "ok\n");
	check_reply("ports", "s:4 Down 0\nt:1 Down 0\nok\n");
	check_reply("stats s", "packets_sent 0\npackets_received 0\nok\n");
	check_reply("router r 2", "ok\n");
	check_reply("fault drop 0.5% CM 7", "ok\n");
	check_reply("fault duplicate 10 7", "ok\n");
}

TEST(commands_say_what_is_wrong)
{
	check_reply("switch s 4", "ok\n");
	check_reply("switch s 4", "error there is already a node named s\n");
	check_reply("switch t 255", "error a switch has 1 to 254 ports\n");
	check_reply("router r 1", "error a router has 2 to 254 ports\n");
	check_reply("switch t", "error usage: switch NAME PORTS\n");
	check_reply("ports s", "error usage: ports\n");
	check_reply("cable s:1 s:1", "error a cable needs two different ports\n");
	check_reply("cable s:1 s:4294967298", "error s has ports 1 to 4\n");
	check_reply("cable s:1 t:1", "error there is no node named t\n");
	check_reply("link s up", "error s is not of the form NAME:PORT\n");
	check_reply("link s:1 up", "error s:1 has no cable\n");
	check_reply("fault drop nan", "error nan is not a percentage from 0 to 100\n");
	check_reply("capture /dev/null/a b ", "error capture /dev/null/a b: Not a directory\n");
	check_reply("trace s stop", "error s is not a card\n");
	check_reply("reboot", "error there is no command reboot; `help` lists them\n");
}

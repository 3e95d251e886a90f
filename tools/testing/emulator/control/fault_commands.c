// SPDX-License-Identifier: GPL-2.0
/* The control socket's `fault` command. */
#include "core/loop.h"
#include "core/parse.h"
#include "fabric/fault.h"

#define MAX_MILLISECONDS 600000

/* @card is NULL for a fault of the whole fabric. @argument starts after its name. */
struct fault_command {
	const char *name;
	const char *synopsis;
	const char *effect;
	unsigned int least, most;	/* arguments, the card among them */
	bool (*run)(struct node *card, char **argument, FILE *reply);
};

static bool parse_percent(const char *word, double *percent, FILE *reply)
{
	char *end;

	*percent = strtod(word, &end);
	if (end == word || (*end && !is(end, "%")) || !(*percent >= 0 && *percent <= 100))
		return complain(reply, "%s is not a percentage from 0 to 100", word);
	return true;
}

static bool parse_time(const char *word, u64 *nanoseconds, FILE *reply)
{
	u64 milliseconds;

	if (!parse_number(word, &milliseconds) || milliseconds > MAX_MILLISECONDS)
		return complain(reply, "%s is not a number of milliseconds up to %d", word,
				MAX_MILLISECONDS);
	*nanoseconds = milliseconds * MILLISECOND;
	return true;
}

static bool parse_traffic(const char *word, enum fault_traffic *traffic)
{
	for (*traffic = 0; *traffic < TRAFFIC_KINDS; ++*traffic)
		if (is(word, fault_traffic_names[*traffic]))
			return true;
	*traffic = TRAFFIC_ALL;
	return false;
}

/* @rest is [KIND] [SEED]. */
static bool strike_packets(enum fault_kind kind, const char *rate, char **rest, FILE *reply)
{
	enum fault_traffic traffic = TRAFFIC_ALL;
	double percent;
	u64 seed = 1;

	if (!parse_percent(rate, &percent, reply))
		return false;
	if (*rest && parse_traffic(*rest, &traffic))
		rest++;
	if (*rest && parse_number(*rest, &seed))
		rest++;
	if (*rest)
		return complain(reply, "%s is neither a kind of packet nor a seed; see `fault help`",
				*rest);
	fault_set(kind, percent, traffic, seed);
	return true;
}

static bool drop(struct node *card, char **argument, FILE *reply)
{
	return strike_packets(FAULT_DROP, argument[0], argument + 1, reply);
}

static bool duplicate(struct node *card, char **argument, FILE *reply)
{
	return strike_packets(FAULT_DUPLICATE, argument[0], argument + 1, reply);
}

static bool corrupt(struct node *card, char **argument, FILE *reply)
{
	return strike_packets(FAULT_CORRUPT, argument[0], argument + 1, reply);
}

static bool delay(struct node *card, char **argument, FILE *reply)
{
	u64 time = 0;

	if (!parse_time(argument[1], &time, reply) ||
	    !strike_packets(FAULT_DELAY, argument[0], argument + 2, reply))
		return false;
	fault_delay = time;
	return true;
}

/* @argument is N [COMMAND]. */
static bool parse_victim(struct node *card, char **argument, struct command_fault *fault,
			 FILE *reply)
{
	if (!parse_number(argument[0], &fault->countdown) || !fault->countdown)
		return complain(reply, "%s is not a count; the next command is 1", argument[0]);
	if (!argument[1])
		return true;
	fault->name = card->fault_ops->find_command(card, argument[1]);
	return fault->name ||
	       complain(reply, "the firmware of %s has no command %s", card->name, argument[1]);
}

static bool fail_command(struct node *card, char **argument, FILE *reply)
{
	struct command_fault fault = {};

	if (!parse_victim(card, argument, &fault, reply))
		return false;
	card->faults.failing = fault;
	return true;
}

static bool stall_command(struct node *card, char **argument, FILE *reply)
{
	struct command_fault fault = {};

	if (!parse_victim(card, argument, &fault, reply))
		return false;
	card->faults.stalling = fault;
	return true;
}

static bool fatal(struct node *card, char **argument, FILE *reply)
{
	card->fault_ops->break_down(card);
	return true;
}

static bool vanish(struct node *card, char **argument, FILE *reply)
{
	card->fault_ops->set_present(card, false);
	return true;
}

static bool appear(struct node *card, char **argument, FILE *reply)
{
	card->fault_ops->set_present(card, true);
	return true;
}

static bool mute(struct node *card, char **argument, FILE *reply)
{
	card->faults.mute = true;
	return true;
}

static bool unmute(struct node *card, char **argument, FILE *reply)
{
	card->faults.mute = false;
	return true;
}

static bool lose_interrupts(struct node *card, char **argument, FILE *reply)
{
	double percent;
	u64 seed = 1;

	if (!parse_percent(argument[0], &percent, reply))
		return false;
	if (argument[1] && !parse_number(argument[1], &seed))
		return complain(reply, "a seed is a number, and %s is none", argument[1]);
	card->faults.lost_interrupt = chance_of(percent, seed);
	return true;
}

static bool lose_msix(struct node *card, char **argument, FILE *reply)
{
	card->faults.loses_msix = true;
	return true;
}

static bool slow_reset(struct node *card, char **argument, FILE *reply)
{
	return parse_time(argument[0], &card->faults.reset_time, reply);
}

static bool parse_version(char *word, struct firmware_version *version)
{
	u64 parts[3];

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (!word || !parse_number(strsep(&word, "."), &parts[i]) || parts[i] > UINT16_MAX)
			return false;
	*version = (struct firmware_version){ parts[0], parts[1], parts[2] };
	return !word;
}

static bool set_firmware(struct node *card, char **argument, FILE *reply)
{
	struct firmware_version version;

	if (!parse_version(argument[0], &version))
		return complain(reply, "a version is three numbers up to 65535, as in 2.5.000");
	card->faults.other_firmware = true;
	card->faults.firmware = version;
	return true;
}

static bool clear(struct node *card, char **argument, FILE *reply)
{
	struct node *node;

	fault_clear();
	STAILQ_FOREACH(node, &all_nodes, link) {
		node->faults = (struct card_faults){};
		if (node->fault_ops)
			node->fault_ops->resume(node);
	}
	return true;
}

static bool help(struct node *card, char **argument, FILE *reply);

static const struct fault_command of_fabric[] = {
	{ "drop", "PERCENT [KIND] [SEED]", "lose packets", 1, 3, drop },
	{ "duplicate", "PERCENT [KIND] [SEED]", "deliver packets twice", 1, 3, duplicate },
	{ "corrupt", "PERCENT [KIND] [SEED]", "flip a bit of packets", 1, 3, corrupt },
	{ "delay", "PERCENT MILLISECONDS [KIND] [SEED]", "hold packets back", 2, 4, delay },
	{ "clear", "", "end all that lasts", 0, 0, clear },
	{ "help", "", "list these", 0, 0, help },
	{}
};

static const struct fault_command of_card[] = {
	{ "fail-command", "NAME N [COMMAND]", "refuse the Nth from now", 2, 3, fail_command },
	{ "stall-command", "NAME N [COMMAND]", "hold it until `clear`", 2, 3, stall_command },
	{ "fatal", "NAME", "stop the card until it is reset", 1, 1, fatal },
	{ "interrupts", "NAME PERCENT [SEED]", "lose interrupts", 2, 3, lose_interrupts },
	{ "msix", "NAME", "lose all MSI-X messages", 1, 1, lose_msix },
	{ "slow-reset", "NAME MILLISECONDS", "stay away that long in a reset", 2, 2, slow_reset },
	{ "firmware", "NAME VERSION", "report that version", 2, 2, set_firmware },
	{ "mute", "NAME", "send and hear no packet", 1, 1, mute },
	{ "unmute", "NAME", "end that", 1, 1, unmute },
	{ "vanish", "NAME", "lose power, and leave the bus", 1, 1, vanish },
	{ "appear", "NAME", "end that", 1, 1, appear },
	{}
};

static void list(const struct fault_command *command, FILE *reply)
{
	for (; command->name; command++)
		fprintf(reply, "%-14s%-36s%s\n", command->name, command->synopsis, command->effect);
}

static bool help(struct node *card, char **argument, FILE *reply)
{
	list(of_card, reply);
	list(of_fabric, reply);
	fputs("KIND is one of:", reply);
	for (size_t i = 0; i < TRAFFIC_KINDS; i++)
		fprintf(reply, " %s", fault_traffic_names[i]);
	fputs("\nA seed picks the same packets of the same traffic.\n", reply);
	return true;
}

static const struct fault_command *find(const struct fault_command *command, const char *name)
{
	while (command->name && !is(name, command->name))
		command++;
	return command->name ? command : NULL;
}

bool set_fault(char **argument, FILE *reply)
{
	const struct fault_command *for_card = find(of_card, *argument);
	const struct fault_command *command = for_card ?: find(of_fabric, *argument);
	unsigned int count = 0;
	struct node *card;

	if (!command)
		return complain(reply, "no such fault; `fault help` lists them");
	argument++;
	while (argument[count])
		count++;
	if (count < command->least || count > command->most)
		return complain(reply, "usage: fault %s %s", command->name, command->synopsis);
	if (!for_card)
		return command->run(NULL, argument, reply);
	card = parse_card(*argument, reply);
	return card && command->run(card, argument + 1, reply);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Which QPs get a multicast packet. The driver says so in the multicast table,
 * or, if it has asked a ConnectX-3 to manage the steering, in rules.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "connectx/connectx.h"

#define MEMBER_COUNT FIELD(0x04, 23, 0)
#define MEMBER_BLOCKS_LOOPBACK FLAG(0, 30)
#define MEMBER_QPN FIELD(0, 23, 0)

/* A rule is a header and a list of patterns. Only one that names a whole GID is modelled. */
#define RULE_WORDS 16
#define RULE_GID 0x20
#define RULE_GID_MASK 0x30
#define PATTERN_WORDS 12
#define PATTERN_INFINIBAND 0xe005

enum {
	RULE_TYPE = FIELD(0x00, 15, 8),
	RULE_ALLOWS_LOOPBACK = FLAG(0x00, 3),
	RULE_PORT = FIELD(0x04, 7, 0),
	RULE_QPN = FIELD(0x08, 23, 0),
	RULE_PATTERN_WORDS = FIELD(0x10, 31, 24),
	RULE_PATTERN = FIELD(0x10, 15, 0),
	RULE_QPN_MASK = WORD(0x1c),
};

struct cx_rule {
	u64 id;
	u8 mailbox[4 * RULE_WORDS];
	LIST_ENTRY(cx_rule) link;
};

static bool names_one_group(const struct mlx_command *command)
{
	const u8 *rule = command->input;

	for (unsigned int i = 0; i < GID_SIZE; i++)
		if (rule[RULE_GID_MASK + i] != 0xff)
			return false;
	return command->modifier == RULE_WORDS && !get_field(rule, RULE_TYPE) &&
	       get_field(rule, RULE_PATTERN_WORDS) == PATTERN_WORDS &&
	       get_field(rule, RULE_PATTERN) == PATTERN_INFINIBAND &&
	       !get_field(rule, RULE_QPN_MASK);
}

enum mlx_status cx_attach_rule(struct mlx_command *command)
{
	struct connectx *card = card_of(command);
	u32 port = get_field(command->input, RULE_PORT);
	struct cx_rule *rule;

	if (!card->mlx.steers_by_rules)
		return refuse(command, MLX_BAD_SYSTEM_STATE, "unsupported",
			      "INIT_HCA has not asked for managed steering");
	if (!names_one_group(command))
		return refuse(command, MLX_BAD_PARAMETER, "unsupported",
			      "a rule for anything but one GID");
	/* A process can attach a QP that has no port yet, so this is no violation. */
	if (!node_port(&card->mlx.adapter.node, port))
		return MLX_BAD_PARAMETER;
	if (card->rule_count == card->mlx.groups.entries)
		return MLX_EXCEEDS_LIMIT;

	rule = allocate(sizeof(*rule));
	rule->id = ++card->rules_made;
	memcpy(rule->mailbox, command->input, sizeof(rule->mailbox));
	LIST_INSERT_HEAD(&card->rules, rule, link);
	card->rule_count++;
	command->result = rule->id;
	return MLX_OK;
}

enum mlx_status cx_detach_rule(struct mlx_command *command)
{
	struct connectx *card = card_of(command);
	struct cx_rule *rule;

	LIST_FOREACH(rule, &card->rules, link)
		if (rule->id == command->parameter)
			break;
	if (!rule)
		return refuse(command, MLX_BAD_RESOURCE, "ownership", "there is no rule %#" PRIx64,
			      command->parameter);
	LIST_REMOVE(rule, link);
	card->rule_count--;
	free(rule);
	return MLX_OK;
}

void cx_forget_rules(struct connectx *card)
{
	for (struct cx_rule *rule = LIST_FIRST(&card->rules), *next; rule; rule = next) {
		next = LIST_NEXT(rule, link);
		free(rule);
	}
	LIST_INIT(&card->rules);
	card->rule_count = 0;
}

struct search {
	struct connectx *card;
	struct multicast_member *members;
	unsigned int found;
};

static void add_member(struct search *search, u32 qpn, bool blocks_loopback)
{
	struct cx_qp *qp = mlx_find(&search->card->mlx, KIND_QP, qpn);

	if (!qp || search->found == MULTICAST_MAX_MEMBERS)
		return;
	search->members[search->found].qp = &qp->mlx.qp;
	search->members[search->found++].block_loopback = blocks_loopback;
}

static void search_rules(struct search *search, unsigned int port, const u8 *mgid)
{
	struct cx_rule *rule;

	LIST_FOREACH(rule, &search->card->rules, link)
		if (get_field(rule->mailbox, RULE_PORT) == port &&
		    !memcmp(rule->mailbox + RULE_GID, mgid, GID_SIZE))
			add_member(search, get_field(rule->mailbox, RULE_QPN),
				   !get_field(rule->mailbox, RULE_ALLOWS_LOOPBACK));
}

static void search_table(struct search *search, const u8 *mgid)
{
	struct group_table *groups = &search->card->mlx.groups;
	const u8 *group = groups_find(groups, mgid);
	size_t listed;

	if (!group)
		return;
	listed = MIN(get_field(group, MEMBER_COUNT), (groups->entry_size - GROUP_MEMBERS) / 4);
	for (size_t i = 0; i < listed; i++) {
		const u8 *member = group + GROUP_MEMBERS + 4 * i;

		add_member(search, get_field(member, MEMBER_QPN),
			   get_field(member, MEMBER_BLOCKS_LOOPBACK));
	}
}

unsigned int cx_find_members(struct adapter *adapter, unsigned int port, const u8 *mgid,
			     struct multicast_member *members)
{
	struct search search = { cx_of(mlx_card_of_adapter(adapter)), members, 0 };

	if (search.card->mlx.hcr.phase != PHASE_OPEN)
		return 0;
	if (search.card->mlx.steers_by_rules)
		search_rules(&search, port, mgid);
	else
		search_table(&search, mgid);
	return search.found;
}

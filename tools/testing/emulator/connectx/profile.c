// SPDX-License-Identifier: GPL-2.0
/* INIT_HCA and CLOSE_HCA: where the tables are. */
#include "connectx/connectx.h"

#define CMPT_SIZE 64
#define CMPTS_OF_A_KIND ((u64)CMPT_SIZE << 24)

#define INIT_RULES 0x1d0	/* in the layout of MLX_INIT_GROUPS */
#define CLOCK_MHZ 333

enum {
	INIT_VERSION = FIELD(0x00, 31, 24),
	INIT_STEER_BY_RULES = FLAG(0x14, 6),
	INIT_LARGE_CQES = FLAG(0x58, 30),
	INIT_LARGE_EQES = FLAG(0x58, 29),
	INIT_STRIDES = FIELD(0x58, 7, 0),
	INIT_LOG_RESPONDER_RESOURCES = FIELD(0x94, 2, 0),
	INIT_STEER_BY_ADDRESS = FLAG(0xd8, 27),
	INIT_LOG_UARS = FIELD(0x128, 15, 8),
	INIT_UAR_PAGE_SIZE = FIELD(0x128, 7, 0),
	QUERY_CLOCK = FIELD(0x0c, 31, 16),

	STEERING_LOG_BUCKETS = FIELD(0x14, 4, 0),
};

const struct mlx_limits cx_limits[KINDS] = {
	[KIND_QP] = { 6, 24, true },
	[KIND_SRQ] = { 6, 23, false },
	[KIND_CQ] = { 7, 24, false },
	[KIND_EQ] = { 2, 9, false },
	[KIND_MPT] = { 8, 24, false },
	[KIND_MTT] = { 4, 32, false },
};

const u32 cx_entry_sizes[AREAS] = {
	[AREA_QPC] = 256,
	[AREA_AUXC] = 128,
	[AREA_ALTC] = 64,
	[AREA_RDMARC] = 32,
	[AREA_SRQC] = 128,
	[AREA_CQC] = 128,
	[AREA_EQC] = 128,
	[AREA_DMPT] = CX_MPT_SIZE,
	[AREA_MTT] = CX_MTT_SIZE,
	[AREA_QP_CMPT ... AREA_EQ_CMPT] = CMPT_SIZE,
};

static const struct {
	const char *name;
	enum mlx_kind kind;
	u32 base_offset;	/* in INIT_HCA's mailbox */
} areas[AREAS] = {
	[AREA_QPC] = { "QPC", KIND_QP, 0x30 },
	[AREA_AUXC] = { "AUXC", KIND_QP, 0x70 },
	[AREA_ALTC] = { "ALTC", KIND_QP, 0x60 },
	[AREA_RDMARC] = { "RDMARC", KIND_QP, 0x90 },
	[AREA_SRQC] = { "SRQC", KIND_SRQ, 0x48 },
	[AREA_CQC] = { "CQC", KIND_CQ, 0x50 },
	[AREA_EQC] = { "EQC", KIND_EQ, 0x80 },
	[AREA_DMPT] = { "dMPT", KIND_MPT, 0xf0 },
	[AREA_MTT] = { "MTT", KIND_MTT, 0x100 },
	[AREA_QP_CMPT] = { "QP cMPT", KIND_QP, 0x108 },
	[AREA_SRQ_CMPT] = { "SRQ cMPT", KIND_SRQ, 0x108 },
	[AREA_CQ_CMPT] = { "CQ cMPT", KIND_CQ, 0x108 },
	[AREA_EQ_CMPT] = { "EQ cMPT", KIND_EQ, 0x108 },
};

static void add_areas(struct mlx_command *command, struct connectx *card)
{
	struct cx_profile *profile = &card->profile;

	profile->log_responder_resources = get_field(command->input, INIT_LOG_RESPONDER_RESOURCES);
	profile->mpt_base = mlx_table_base(command, areas[AREA_DMPT].base_offset);
	profile->mtt_base = mlx_table_base(command, areas[AREA_MTT].base_offset);
	for (unsigned int i = 0; i < AREAS; i++) {
		u64 base = mlx_table_base(command, areas[i].base_offset);
		u64 entry_size = cx_entry_sizes[i];

		if (i >= AREA_QP_CMPT)
			base += areas[i].kind * CMPTS_OF_A_KIND;
		if (i == AREA_RDMARC)
			entry_size <<= profile->log_responder_resources;
		mlx_add_area(&card->mlx, areas[i].name, areas[i].kind, base, entry_size);
	}
}

static enum mlx_status add_steering(struct mlx_command *command, struct connectx *card)
{
	u32 offset;

	card->mlx.steers_by_rules = get_field(command->input, INIT_STEER_BY_RULES);
	offset = card->mlx.steers_by_rules ? INIT_RULES : MLX_INIT_GROUPS;
	return mlx_add_groups(command, offset,
			      BIT(get_field(command->input + offset, STEERING_LOG_BUCKETS)));
}

static enum mlx_status check_options(struct mlx_command *command)
{
	const u8 *mailbox = command->input;

	if (get_field(mailbox, INIT_VERSION) != 2)
		return refuse(command, MLX_BAD_PARAMETER, "profile", "the version must be 2");
	if (get_field(mailbox, INIT_STRIDES))
		return refuse(command, MLX_BAD_PARAMETER, "unsupported", "padded CQEs or EQEs");
	if (!card_of(command)->third_generation &&
	    (get_field(mailbox, INIT_LARGE_CQES) || get_field(mailbox, INIT_LARGE_EQES) ||
	     get_field(mailbox, INIT_STEER_BY_RULES) || get_field(mailbox, INIT_STEER_BY_ADDRESS)))
		return refuse(command, MLX_BAD_PARAMETER, "unsupported",
			      "a ConnectX-3's entries of 64 bytes, or its steering");
	if (get_field(mailbox, INIT_UAR_PAGE_SIZE) ||
	    get_field(mailbox, INIT_LOG_UARS) != (u32)__builtin_ctz(CX_UARS))
		return refuse(command, MLX_BAD_PARAMETER, "profile",
			      "there are %u UARs of %u bytes", CX_UARS, MLX_UAR_SIZE);
	return MLX_OK;
}

enum mlx_status cx_init_hca(struct mlx_command *command)
{
	struct connectx *card = card_of(command);
	struct cx_profile *profile = &card->profile;
	enum mlx_status status;

	status = check_options(command) ?: mlx_read_counts(command) ?: add_steering(command, card);
	if (status)
		return status;
	add_areas(command, card);
	profile->cqe_size = MLX_ENTRY_SIZE << get_field(command->input, INIT_LARGE_CQES);
	profile->eqe_size = MLX_ENTRY_SIZE << get_field(command->input, INIT_LARGE_EQES);
	memcpy(profile->mailbox, command->input, sizeof(profile->mailbox));
	return mlx_open(command, 0, card->mlx.icm.size);
}

enum mlx_status cx_query_hca(struct mlx_command *command)
{
	memcpy(command->output, card_of(command)->profile.mailbox, CX_PROFILE_SIZE);
	put_field(command->output, QUERY_CLOCK, CLOCK_MHZ);
	return MLX_OK;
}

void cx_close(struct mlx_card *common)
{
	struct connectx *card = cx_of(common);

	memset(card->diagnostics, 0, sizeof(card->diagnostics));
	cx_forget_rules(card);
}

enum mlx_status cx_close_hca(struct mlx_command *command)
{
	u32 rules = card_of(command)->rule_count;

	if (rules)
		refuse(command, MLX_OK, "object-leaked", "the card still has %u steering rules",
		       rules);
	return mlx_close_hca(command);
}

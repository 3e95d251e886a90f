// SPDX-License-Identifier: GPL-2.0
/* A ConnectX-3's events for what the subnet manager has set. The subtype is the attribute. */
#include "connectx/connectx.h"
#include "fabric/mad.h"

#define EQE_GID_PREFIX 0x14
#define PORT_INFO_REREGISTER FLAG(MAD_DATA + 48, 7)

enum {
	EQE_ATTRIBUTE = FIELD(0x00, 7, 0),
	EQE_CHANGED_PORT = FIELD(0x04, 7, 0),

	EQE_SM_LID = FIELD(0x08, 31, 16),
	EQE_LID = FIELD(0x08, 15, 0),
	EQE_CHANGES = WORD(0x0c),	/* also of a table: a bit for each entry of the block */
	EQE_SM_SL = FIELD(0x10, 3, 0),

	EQE_BLOCK = WORD(0x08),
};

enum {
	CHANGED_SM_LID = BIT(0),
	CHANGED_GID_PREFIX = BIT(1),
	CHANGED_LID = BIT(2),
	ASKED_TO_REREGISTER = BIT(3),
	CHANGED_SM_SL = BIT(4),
};

static u32 describe_port_info(const struct port_settings *before, const struct port_settings *now,
			      bool reregister, u8 *entry)
{
	put_field(entry, EQE_SM_LID, now->sm_lid);
	put_field(entry, EQE_LID, now->lid);
	put_field(entry, EQE_SM_SL, now->sm_sl);
	put_be64(entry + EQE_GID_PREFIX, now->gid_prefix);
	return (before->sm_lid != now->sm_lid ? CHANGED_SM_LID : 0) |
	       (before->gid_prefix != now->gid_prefix ? CHANGED_GID_PREFIX : 0) |
	       (before->lid != now->lid || before->lmc != now->lmc ? CHANGED_LID : 0) |
	       (reregister ? ASKED_TO_REREGISTER : 0) |
	       (before->sm_sl != now->sm_sl ? CHANGED_SM_SL : 0);
}

/* One Set changes one block at most. */
static u32 describe_table(const u8 *before, const u8 *now, size_t size, size_t entry_size,
			  u8 *entry)
{
	u32 changes = 0;

	for (size_t at = 0; at < size; at += entry_size) {
		if (!memcmp(before + at, now + at, entry_size))
			continue;
		put_field(entry, EQE_BLOCK, at / SMP_DATA_SIZE);
		changes |= BIT(at % SMP_DATA_SIZE / entry_size);
	}
	return changes;
}

void cx_report_changes(struct connectx *card, const struct port *port,
		       const struct port_settings *before, const u8 *request)
{
	const struct port_settings *now = &port->set;
	u16 attribute = get_be16(request + MAD_ATTRIBUTE);
	u8 entry[MLX_ENTRY_SIZE] = {};
	u32 changes = 0;

	if (attribute == ATTRIBUTE_PORT_INFO)
		changes = describe_port_info(before, now, get_field(request, PORT_INFO_REREGISTER),
					     entry);
	else if (attribute == ATTRIBUTE_PKEY_TABLE)
		changes = describe_table((const u8 *)before->pkeys, (const u8 *)now->pkeys,
					 sizeof(now->pkeys), sizeof(*now->pkeys), entry);
	else if (attribute == ATTRIBUTE_GUID_INFO)
		changes = describe_table((const u8 *)before->guids, (const u8 *)now->guids,
					 sizeof(now->guids), sizeof(*now->guids), entry);
	if (!changes)
		return;
	put_field(entry, EQE_ATTRIBUTE, attribute);
	put_field(entry, EQE_CHANGED_PORT, port->number);
	put_field(entry, EQE_CHANGES, changes);
	mlx_post_event(card->mlx.event_queues[EVENT_PORT_MANAGEMENT], EVENT_PORT_MANAGEMENT, entry);
}

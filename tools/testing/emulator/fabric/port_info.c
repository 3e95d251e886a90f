// SPDX-License-Identifier: GPL-2.0
/* The PortInfo attribute (volume 1, section 14.2.5.6). rate.c has the widths and speeds. */
#include "fabric/mad.h"

/* Byte offsets. Where two names are joined, the first is in the upper bits. */
enum {
	MKEY = 0,
	GID_PREFIX = 8,
	LID = 16,
	SM_LID = 18,
	CAPABILITIES = 20,
	MKEY_LEASE = 26,
	LOCAL_PORT = 28,
	SPEED_SUPPORTED_STATE = 32,
	PHYSICAL_DOWN_DEFAULT = 33,
	PROTECTION_LMC = 34,
	NEIGHBOR_MTU_SM_SL = 36,
	VL_CAP = 37,
	VL_HIGH_LIMIT = 38,
	ARBITRATION_HIGH_CAP = 39,
	ARBITRATION_LOW_CAP = 40,
	MTU_CAP = 41,
	STALL_LIFETIME = 42,
	OPERATIONAL_VLS = 43,
	MKEY_VIOLATIONS = 44,
	PKEY_VIOLATIONS = 46,
	QKEY_VIOLATIONS = 48,
	GUID_CAP = 50,
	SUBNET_TIMEOUT = 51,
	RESPONSE_TIME = 52,
	ERROR_THRESHOLDS = 53,
};

#define PHYSICAL_POLLING 2
#define PHYSICAL_DISABLED 3
#define PHYSICAL_LINK_UP 5
#define RESPONSE_TIME_268_MS 16

/* The fields that are only kept. Those with a range take 0 to mean "no change". */
static const struct kept_field {
	u8 offset;
	u8 mask;
	u8 initial;
	u8 range;	/* all ones in the field stands for this */
} kept_fields[] = {
	{ MKEY_LEASE, 0xff, 0, 0 },
	{ MKEY_LEASE + 1, 0xff, 0, 0 },
	{ PHYSICAL_DOWN_DEFAULT, 0x0f, PHYSICAL_POLLING, 0x03 },
	{ VL_HIGH_LIMIT, 0xff, 0, 0 },
	{ STALL_LIFETIME, 0xff, 0, 0 },
	{ OPERATIONAL_VLS, 0xf0, 0x10, 0x70 },
	{ SUBNET_TIMEOUT, 0x1f, 0, 0 },
	{ ERROR_THRESHOLDS, 0xff, 0, 0 },
};

void port_info_reset(struct port *port)
{
	for (size_t i = 0; i < ARRAY_SIZE(kept_fields); i++)
		port->set.info[kept_fields[i].offset] = kept_fields[i].initial;
}

static void keep_fields(struct port *port, const u8 *in)
{
	for (size_t i = 0; i < ARRAY_SIZE(kept_fields); i++) {
		const struct kept_field *field = &kept_fields[i];
		u8 value = in[field->offset] & (field->range ? field->range : field->mask);

		if (value || !field->range)
			port->set.info[field->offset] = value;
	}
}

static u8 physical_state(const struct port *port)
{
	if (port->state != PORT_DOWN)
		return PHYSICAL_LINK_UP;
	return port->disabled || !port->open ? PHYSICAL_DISABLED : PHYSICAL_POLLING;
}

static void get_link(const struct port *port, u8 *out)
{
	memcpy(out, port->set.info, PORT_INFO_SIZE);
	out[SPEED_SUPPORTED_STATE] = port->state;
	out[PHYSICAL_DOWN_DEFAULT] |= physical_state(port) << 4;
	out[NEIGHBOR_MTU_SM_SL] = MIN(port->set.neighbor_mtu, port->set.mtu_cap) << 4;
	out[VL_CAP] = port->set.vl_cap << 4;
	out[ARBITRATION_HIGH_CAP] = PORT_ARBITRATION_ENTRIES;
	out[ARBITRATION_LOW_CAP] = PORT_ARBITRATION_ENTRIES;
	out[MTU_CAP] = port->set.mtu_cap;
	rate_get(port, out);
}

static void get_endpoint(const struct port *port, bool hide_mkey, u8 *out)
{
	const struct port_settings *set = &port->set;

	put_be64(out + MKEY, hide_mkey ? 0 : set->mkey);
	put_be64(out + GID_PREFIX, set->gid_prefix);
	put_be16(out + LID, set->lid);
	put_be16(out + SM_LID, set->sm_lid);
	put_be32(out + CAPABILITIES, port_capabilities(port));
	out[PROTECTION_LMC] = set->mkey_protection << 6 | set->lmc;
	out[NEIGHBOR_MTU_SM_SL] |= set->sm_sl;
	put_be16(out + MKEY_VIOLATIONS, set->mkey_violations);
	put_be16(out + PKEY_VIOLATIONS, set->pkey_violations);
	put_be16(out + QKEY_VIOLATIONS, set->qkey_violations);
	out[GUID_CAP] = port->node->identity->guids;
	out[RESPONSE_TIME] = RESPONSE_TIME_268_MS;
}

static void set_endpoint(struct port_settings *set, const u8 *in)
{
	set->mkey = get_be64(in + MKEY);
	set->gid_prefix = get_be64(in + GID_PREFIX);
	set->lid = get_be16(in + LID);
	set->sm_lid = get_be16(in + SM_LID);
	set->mkey_protection = in[PROTECTION_LMC] >> 6;
	set->lmc = in[PROTECTION_LMC] & 7;
	set->sm_sl = in[NEIGHBOR_MTU_SM_SL] & 0xf;

	/* A counter can only be cleared. */
	if (!get_be16(in + MKEY_VIOLATIONS))
		set->mkey_violations = 0;
	if (!get_be16(in + PKEY_VIOLATIONS))
		set->pkey_violations = 0;
	if (!get_be16(in + QKEY_VIOLATIONS))
		set->qkey_violations = 0;
}

static bool may_enter(const struct port *port, unsigned int state)
{
	if (state == PORT_ARMED || state == PORT_ACTIVE)
		return port->state == state || port->state == state - 1;
	return state <= PORT_DOWN;
}

static u16 set_link(struct port *port, const u8 *in)
{
	unsigned int state = in[SPEED_SUPPORTED_STATE] & 0xf;
	unsigned int physical = in[PHYSICAL_DOWN_DEFAULT] >> 4;
	unsigned int mtu = in[NEIGHBOR_MTU_SM_SL] >> 4;

	if (!may_enter(port, state) || physical > PHYSICAL_DISABLED || mtu > port->set.mtu_cap)
		return MAD_BAD_VALUE;
	if (mtu)
		port->set.neighbor_mtu = mtu;
	rate_set(port, in);

	if (physical)
		port->disabled = physical == PHYSICAL_DISABLED;
	if (physical || state == PORT_DOWN)
		port_retrain(port);
	else if (state)
		port_set_state(port, state);
	else
		port_train(port);
	return MAD_OK;
}

static u16 set_port_info(struct port *port, const u8 *in)
{
	bool endpoint = port == port_manager(port);
	u16 status = MAD_OK;

	if (endpoint && MAX(get_be16(in + LID), get_be16(in + SM_LID)) >= LID_FIRST_MULTICAST)
		return MAD_BAD_VALUE;
	/* Port 0 of a switch has no link. */
	if (port->number)
		status = set_link(port, in);
	if (status)
		return status;
	keep_fields(port, in);
	if (endpoint)
		set_endpoint(&port->set, in);
	return MAD_OK;
}

u16 port_info_serve(const struct mad_call *call)
{
	struct port *port = mad_port(call, call->modifier & 0xff);
	u16 status = MAD_OK;

	if (!port)
		return MAD_BAD_VALUE;
	if (call->set)
		status = set_port_info(port, call->in);

	get_link(port, call->out);
	if (port == port_manager(port))
		get_endpoint(port, call->hide_mkey, call->out);
	call->out[LOCAL_PORT] = call->arrival->number;
	return status;
}

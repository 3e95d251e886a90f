// SPDX-License-Identifier: GPL-2.0
#include "core/chance.h"
#include "fabric/fault.h"
#include "fabric/mad.h"

#define CLASS_ADMINISTRATION 0x03

const char *const fault_traffic_names[TRAFFIC_KINDS] = {
	[TRAFFIC_ALL] = "all", [TRAFFIC_MAD] = "mad", [TRAFFIC_SMP] = "smp", [TRAFFIC_SA] = "sa",
	[TRAFFIC_CM] = "cm", [TRAFFIC_DATA] = "data", [TRAFFIC_SEND] = "send",
	[TRAFFIC_WRITE] = "write", [TRAFFIC_READ] = "read", [TRAFFIC_RESPONSE] = "response",
};

u64 fault_delay;

static struct fault {
	struct chance chance;
	enum fault_traffic traffic;
} faults[FAULT_KINDS];

void fault_set(enum fault_kind kind, double percent, enum fault_traffic traffic, u64 seed)
{
	faults[kind] = (struct fault){ chance_of(percent, seed * FAULT_KINDS + kind), traffic };
}

void fault_clear(void)
{
	memset(faults, 0, sizeof(faults));
}

static bool is_of_class(const struct packet *packet, u8 class)
{
	return packet->qpn == 1 && packet->payload_length == MAD_SIZE &&
	       packet->payload[MAD_CLASS] == class;
}

static bool is_data_with(const struct packet *packet, u32 trait)
{
	return packet->qpn > 1 && opcode_traits(packet->opcode) & trait;
}

static bool belongs_to(const struct packet *packet, enum fault_traffic traffic)
{
	bool response = is_data_with(packet, IS_RESPONSE);

	switch (traffic) {
	case TRAFFIC_MAD:
		return packet->qpn <= 1;
	case TRAFFIC_SMP:
		return packet->qpn == 0;
	case TRAFFIC_SA:
		return is_of_class(packet, CLASS_ADMINISTRATION);
	case TRAFFIC_CM:
		return is_of_class(packet, CLASS_CONNECTION);
	case TRAFFIC_DATA:
		return packet->qpn > 1;
	case TRAFFIC_SEND:
		return is_data_with(packet, IS_SEND);
	case TRAFFIC_WRITE:
		return is_data_with(packet, IS_WRITE);
	case TRAFFIC_READ:
		return is_data_with(packet, IS_READ) && !response;
	case TRAFFIC_RESPONSE:
		return response;
	default:
		return true;
	}
}

bool fault_strikes(enum fault_kind kind, const struct packet *packet)
{
	struct fault *fault = &faults[kind];

	return fault->chance.rate > 0 && belongs_to(packet, fault->traffic) &&
	       chance_strikes(&fault->chance);
}

void fault_corrupt(u8 *wire, size_t length)
{
	size_t bit = (size_t)nrand48(faults[FAULT_CORRUPT].chance.random) % (8 * length);

	packet_seal(wire, length);
	wire[bit / 8] ^= BIT(bit % 8);
}

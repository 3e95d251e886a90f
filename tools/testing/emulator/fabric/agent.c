// SPDX-License-Identifier: GPL-2.0
#include "fabric/mad.h"

/* PortInfo:M_KeyProtectBits. Every level refuses a Set with the wrong key. */
#define PROTECT_HIDE_KEY 1
#define PROTECT_REFUSE_GET 2

struct port *mad_port(const struct mad_call *call, unsigned int number)
{
	return number ? node_port(call->arrival->node, number) : port_manager(call->arrival);
}

void smp_packet(struct packet *packet, u16 slid, u16 dlid, const u8 *mad)
{
	*packet = (struct packet){
		.vl = VL_MANAGEMENT,
		.slid = slid,
		.dlid = dlid,
		.opcode = SERVICE_UD | SEND_ONLY,
		.pkey = PKEY_DEFAULT,
		.payload = mad,
		.payload_length = MAD_SIZE,
	};
}

static bool is_smp(const u8 *mad)
{
	return mad[MAD_CLASS] == CLASS_SUBNET || mad[MAD_CLASS] == CLASS_SUBNET_DIRECTED;
}

static bool mkey_admits(struct mad_call *call, const u8 *mad)
{
	struct port_settings *set = &port_manager(call->arrival)->set;

	if (!set->mkey || set->mkey == get_be64(mad + SMP_MKEY))
		return true;
	if (mad[MAD_METHOD] == METHOD_GET && set->mkey_protection < PROTECT_REFUSE_GET) {
		call->hide_mkey = set->mkey_protection == PROTECT_HIDE_KEY;
		return true;
	}
	if (set->mkey_violations < UINT16_MAX)
		set->mkey_violations++;
	return false;
}

static u16 serve(const struct mad_call *call, const u8 *mad)
{
	if (mad[MAD_BASE_VERSION] != 1 || mad[MAD_CLASS_VERSION] != 1)
		return MAD_BAD_VERSION;
	if (is_smp(mad))
		return sma_serve(call);
	if (mad[MAD_CLASS] == CLASS_PERFORMANCE)
		return pma_serve(call);
	return MAD_BAD_ATTRIBUTE;
}

enum mad_result port_process_mad(struct port *port, bool check_mkey, const u8 *request,
				 u8 *response)
{
	u8 mad[MAD_SIZE];
	struct mad_call call = {
		.arrival = port,
		.attribute = get_be16(request + MAD_ATTRIBUTE),
		.modifier = get_be32(request + MAD_MODIFIER),
		.set = request[MAD_METHOD] == METHOD_SET,
		.in = mad + MAD_DATA,
		.out = response + MAD_DATA,
	};
	u16 status;

	memcpy(mad, request, MAD_SIZE);
	memcpy(response, mad, MAD_SIZE);

	if (is_smp(mad) && check_mkey && !mkey_admits(&call, mad))
		return MAD_REFUSED;
	if (is_smp(mad) && mad[MAD_METHOD] == METHOD_TRAP_REPRESS) {
		trap_repress(port_manager(port), get_be64(mad + MAD_TRANSACTION));
		return MAD_CONSUMED;
	}
	if (mad[MAD_METHOD] != METHOD_GET && !call.set)
		return MAD_REFUSED;

	memset(call.out, 0, is_smp(mad) ? SMP_DATA_SIZE : MAD_SIZE - MAD_DATA);
	status = serve(&call, mad);
	response[MAD_METHOD] = METHOD_GET_RESPONSE;
	put_be16(response + MAD_STATUS, status);
	return MAD_ANSWERED;
}

bool mad_admitted(struct port *port, const struct packet *packet)
{
	if (packet->opcode != (SERVICE_UD | SEND_ONLY) || packet->payload_length != MAD_SIZE)
		return false;
	if (is_smp(packet->payload))
		return packet->qpn == 0 && packet->vl == VL_MANAGEMENT;
	return packet->qpn == 1 && packet->qkey == QKEY_GSI &&
	       port_find_pkey(port_manager(port), packet->pkey) >= 0;
}

bool mad_answer(struct port *port, const struct packet *request, struct packet *response, u8 *mad)
{
	struct port *manager = port_manager(port);

	if (port_process_mad(port, true, request->payload, mad) != MAD_ANSWERED)
		return false;
	*response = *request;
	response->slid = manager->set.lid;
	response->dlid = request->slid;
	memcpy(response->sgid, request->dgid, GID_SIZE);
	memcpy(response->dgid, request->sgid, GID_SIZE);
	response->source_qpn = request->qpn;
	response->qpn = request->source_qpn;
	if (request->qpn)
		response->pkey = port_pkey(manager, port_find_pkey(manager, request->pkey));
	response->payload = mad;
	response->hops = 0;
	return true;
}

bool smp_turn_around(struct port *port, u8 *smp)
{
	if (port_process_mad(port, true, smp, smp) != MAD_ANSWERED)
		return false;
	put_be16(smp + MAD_STATUS, get_be16(smp + MAD_STATUS) | SMP_RETURNING);
	return true;
}

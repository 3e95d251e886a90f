// SPDX-License-Identifier: GPL-2.0
#include "fabric/end_port.h"
#include "fabric/link.h"
#include "fabric/mad.h"

/* An end port passes no SMP on, so a directed route must end at it. */
static void receive_directed(struct port *port, const struct packet *request)
{
	u8 smp[MAD_SIZE], hop, count;
	struct packet response;

	memcpy(smp, request->payload, MAD_SIZE);
	hop = smp[SMP_HOP_POINTER];
	count = smp[SMP_HOP_COUNT];
	if (count > SMP_MAX_HOPS || hop < count || hop > count + 1 ||
	    get_be16(smp + MAD_STATUS) & SMP_RETURNING) {
		port->counters[COUNT_VL15_DROPPED]++;
		return;
	}

	if (hop == count) {
		smp[SMP_RETURN_PATH + hop] = port->number;
		smp_packet(&response, LID_PERMISSIVE, LID_PERMISSIVE, smp);
	} else {
		smp_packet(&response, port->set.lid, request->slid, smp);
	}
	if (smp_turn_around(port, smp))
		link_send(port, &response);
}

void end_port_receive_mad(struct port *port, const struct packet *packet)
{
	bool has_lid = port_has_lid(port, packet->dlid);
	struct packet response;
	u8 mad[MAD_SIZE];

	if (!mad_admitted(port, packet) || (!has_lid && packet->dlid != LID_PERMISSIVE))
		return;
	if (packet->payload[MAD_CLASS] == CLASS_SUBNET_DIRECTED)
		receive_directed(port, packet);
	else if (has_lid && mad_answer(port, packet, &response, mad))
		link_send(port, &response);
}

void end_port_send_trap(struct port *port, const u8 *mad)
{
	struct packet packet;

	smp_packet(&packet, port->set.lid, port->set.sm_lid, mad);
	link_send(port, &packet);
}

// SPDX-License-Identifier: GPL-2.0
/* Between ports and QPs: addressing what leaves, and checking what arrives. */
#include "fabric/link.h"
#include "fabric/mad.h"
#include "transport/engine.h"

static struct adapter *adapter_of(struct port *port)
{
	return container_of(port->node, struct adapter, node);
}

static u8 service_of(const struct qp *qp)
{
	if (!qp_is_connected(qp))
		return SERVICE_UD;
	return qp->attr.type == QP_RC ? SERVICE_RC : SERVICE_UC;
}

void port_transmit(struct port *port, const struct packet *packet, bool force_loopback)
{
	if (force_loopback || port_has_lid(port, packet->dlid)) {
		link_loop_back(port, packet);
		return;
	}
	link_send(port, packet);
	/* A switch never sends a multicast back whence it came. */
	if (lid_is_multicast(packet->dlid))
		link_loop_back_unseen(port, packet);
}

void qp_transmit(struct qp *qp, const struct address *address, struct packet *packet,
		 bool force_loopback)
{
	struct port *port = qp_port(qp);

	if (!port)
		return;
	packet->sl = address->sl & 0xf;
	packet->dlid = address->dlid;
	packet->slid = port->set.lid | (address->path_bits & (BIT(port->set.lmc) - 1));
	packet->pkey = port_pkey(port, qp->attr.pkey_index);
	packet->global = address->global;
	if (address->global) {
		packet->traffic_class = address->traffic_class;
		packet->flow_label = address->flow_label;
		packet->hop_limit = address->hop_limit;
		port_gid(port, address->gid_index, packet->sgid);
		memcpy(packet->dgid, address->dgid, GID_SIZE);
	}
	port_transmit(port, packet, force_loopback);
}

void qp_transmit_to_peer(struct qp *qp, struct packet *packet, bool force_loopback)
{
	packet->opcode |= service_of(qp);
	packet->qpn = qp->attr.remote_qpn;
	packet->migrated = true;
	qp_transmit(qp, &qp->attr.path, packet, force_loopback);
}

static bool pkey_admits(const struct qp *qp, struct port *port, u16 pkey)
{
	bool admitted;

	if (qp->attr.type == QP_SMI)
		return true;
	if (qp->attr.type == QP_GSI)
		admitted = port_find_pkey(port, pkey) >= 0;
	else
		admitted = pkeys_match(port_pkey(port, qp->attr.pkey_index), pkey);
	if (!admitted && port->set.pkey_violations < UINT16_MAX)
		port->set.pkey_violations++;
	return admitted;
}

static bool qp_admits(const struct qp *qp, struct port *port, const struct packet *packet)
{
	return qp && qp->state >= QP_RTR && qp->state != QP_ERROR && !qp->doomed &&
	       qp->attr.port == port->number &&
	       (packet->opcode & SERVICE_MASK) == service_of(qp) &&
	       (packet->vl == VL_MANAGEMENT) == (qp->attr.type == QP_SMI) &&
	       pkey_admits(qp, port, packet->pkey);
}

static void receive_multicast(struct port *port, const struct packet *packet)
{
	struct multicast_member members[MULTICAST_MAX_MEMBERS];
	struct adapter *adapter = adapter_of(port);
	unsigned int count;

	if (!packet->global || packet->qpn != QPN_MULTICAST) {
		++*adapter->dropped;
		return;
	}
	count = adapter->ops->find_members(adapter, port->number, packet->dgid, members);
	for (unsigned int i = 0; i < count; i++) {
		struct qp *qp = members[i].qp;

		if (!qp_admits(qp, port, packet) || qp->attr.type != QP_UD)
			continue;
		if (packet->looped && members[i].block_loopback &&
		    packet->source_qpn == qp->attr.qpn)
			continue;
		datagram_receive(qp, port, packet);
	}
}

static bool is_addressed_to(const struct port *port, const struct packet *packet)
{
	if (packet->global && !port_has_gid(port, packet->dgid))
		return false;
	return packet->looped || port_has_lid(port, packet->dlid) ||
	       (packet->dlid == LID_PERMISSIVE && packet->qpn == 0);
}

static void receive(struct port *port, const struct packet *packet)
{
	struct adapter *adapter = adapter_of(port);
	struct qp *qp = NULL;

	if (lid_is_multicast(packet->dlid)) {
		receive_multicast(port, packet);
		return;
	}
	if (is_addressed_to(port, packet))
		qp = adapter->ops->find_qp(adapter, port->number, packet->qpn);

	if (!qp_admits(qp, port, packet))
		++*adapter->dropped;
	else if (!qp_is_connected(qp))
		datagram_receive(qp, port, packet);
	else if (packet->traits & IS_RESPONSE)
		requester_receive(qp->requester, packet);
	else
		responder_receive(qp->responder, packet);
}

static void port_changed(struct port *port)
{
	struct adapter *adapter = adapter_of(port);
	bool was_active = adapter->active_ports & BIT(port->number);

	if (was_active == (port->state == PORT_ACTIVE))
		return;
	adapter->active_ports ^= BIT(port->number);
	adapter->ops->port_event(adapter, port->number, !was_active);
}

static void send_trap(struct port *port, const u8 *mad)
{
	struct packet packet;

	smp_packet(&packet, 0, port->set.lid, mad);
	link_loop_back_unseen(port, &packet);
}

static const struct node_ops adapter_node_ops = {
	.receive = receive,
	.port_changed = port_changed,
	.send_trap = send_trap,
};

void adapter_init(struct adapter *adapter, const char *name, unsigned int port_count,
		  const struct node_identity *identity, const struct adapter_ops *ops)
{
	struct node *node = &adapter->node;

	adapter->ops = ops;
	node->type = NODE_ADAPTER;
	node->is_card = true;
	node->ops = &adapter_node_ops;
	node->identity = identity;
	node_init(node, name, port_count);

	adapter->dropped = node_counter(node, "packets_dropped");
	adapter->retransmissions = node_counter(node, "retransmissions");
	adapter->ack_timeouts = node_counter(node, "ack_timeouts");
	adapter->rnr_naks = node_counter(node, "rnr_naks_sent");
	adapter->sequence_naks = node_counter(node, "sequence_naks_sent");
	adapter->duplicates = node_counter(node, "duplicate_requests");
}

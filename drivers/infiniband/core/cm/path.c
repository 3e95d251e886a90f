// SPDX-License-Identifier: GPL-2.0
/*
 * Paths: from a path record to a REQ, and back again at the other end.
 *
 * A LID means something only in its own subnet. A REQ that leaves the subnet
 * therefore carries permissive LIDs, and one that comes from outside is
 * answered through the router that delivered it, whatever LIDs it carries.
 * Its GIDs tell where it comes from: a sender that knows nothing of routers
 * calls every path subnet-local.
 */
#include <rdma/ib_addr.h>
#include <rdma/opa_addr.h>

#include "cm.h"

/* Times are exponents, so twice the packet lifetime is one more. */
u8 cm_round_trip(const struct sa_path_rec *rec)
{
	return min(rec->packet_life_time + 1, CM_MAX_TIME);
}

/* The sum of two times: the smaller counts if it is at least half the larger. */
u8 cm_ack_timeout(u8 ack_delay, u8 round_trip)
{
	int sum = max(ack_delay, round_trip) + (abs(ack_delay - round_trip) <= 1);

	return min(sum, CM_MAX_TIME);
}

static bool cm_lid_is_unicast(u32 lid)
{
	return lid && lid < be16_to_cpu(IB_MULTICAST_LID_BASE);
}

void cm_path_to_wire(struct cm_path *path, struct sa_path_rec *rec,
		     u8 ack_delay)
{
	u32 slid = be32_to_cpu(sa_path_get_slid(rec));
	u32 dlid = be32_to_cpu(sa_path_get_dlid(rec));

	*path = (struct cm_path){
		.sender_gid = rec->sgid,
		.receiver_gid = rec->dgid,
		.sender_lid = slid,
		.receiver_lid = dlid,
		.flow_label = be32_to_cpu(rec->flow_label),
		.rate = rec->rate,
		.traffic_class = rec->traffic_class,
		.hop_limit = rec->hop_limit,
		.sl = rec->sl,
		.subnet_local = rec->hop_limit <= 1,
		.ack_timeout = cm_ack_timeout(ack_delay, cm_round_trip(rec)),
	};

	/* Omni-Path LIDs that need more than 16 bits travel in the GIDs. */
	if (sa_path_is_opa(rec) &&
	    opa_is_extended_lid(rec->opa.dlid, rec->opa.slid)) {
		path->sender_gid.global.interface_id = OPA_MAKE_ID(slid);
		path->receiver_gid.global.interface_id = OPA_MAKE_ID(dlid);
		path->sender_lid = 0;
		path->receiver_lid = 0;
	}

	if (!path->subnet_local) {
		path->sender_lid = be16_to_cpu(IB_LID_PERMISSIVE);
		path->receiver_lid = be16_to_cpu(IB_LID_PERMISSIVE);
	}
}

/* Whether a REQ's sender filled in this alternate path. */
bool cm_path_present(const struct cm_path *path)
{
	return path->sender_lid || ib_is_opa_gid(&path->sender_gid);
}

static void cm_address_roce(struct sa_path_rec *rec,
			    const struct rdma_ah_attr *back)
{
	rec->rec_type = sa_conv_gid_to_pathrec_type(back->grh.sgid_attr->gid_type);
	memcpy(rec->roce.dmac, back->roce.dmac, ETH_ALEN);
}

static void cm_address_opa(struct sa_path_rec *rec)
{
	rec->rec_type = SA_PATH_REC_TYPE_OPA;
	sa_path_set_dlid(rec, opa_get_lid_from_gid(&rec->dgid));
	sa_path_set_slid(rec, opa_get_lid_from_gid(&rec->sgid));
}

static bool cm_same_prefix(const union ib_gid *a, const union ib_gid *b)
{
	return a->global.subnet_prefix == b->global.subnet_prefix;
}

/* A port answers to the link-local prefix as well as to its subnet's. */
static bool cm_path_is_routed(const struct cm_path *path)
{
	return !cm_same_prefix(&path->sender_gid, &path->receiver_gid) &&
	       !rdma_link_local_addr((struct in6_addr *)&path->sender_gid) &&
	       !rdma_link_local_addr((struct in6_addr *)&path->receiver_gid);
}

static bool cm_lids_are_ours(const struct cm_path *path)
{
	return path->subnet_local && cm_lid_is_unicast(path->sender_lid) &&
	       !cm_path_is_routed(path);
}

/* Whether the port that delivered a REQ is the next hop of its alternate path too. */
static bool cm_share_next_hop(const struct cm_path *primary,
			      const struct cm_path *alternate)
{
	if (!cm_same_prefix(&primary->receiver_gid, &alternate->receiver_gid))
		return false;
	if (cm_path_is_routed(alternate))
		return cm_path_is_routed(primary);
	return !memcmp(&primary->sender_gid, &alternate->sender_gid,
		       sizeof(union ib_gid));
}

static bool cm_address_ib(struct sa_path_rec *rec, const struct cm_path *path,
			  const struct cm_rx *rx)
{
	const struct cm_path *primary = &rx->msg.req.primary;
	const struct ib_wc *wc = rx->packet.wc->wc;

	rec->rec_type = SA_PATH_REC_TYPE_IB;
	if (cm_lids_are_ours(path)) {
		sa_path_set_dlid(rec, path->sender_lid);
		sa_path_set_slid(rec, path->receiver_lid);
		return true;
	}

	sa_path_set_dlid(rec, wc->slid);
	sa_path_set_slid(rec, wc->dlid_path_bits);
	rec->sl = wc->sl;
	/* A router passes nothing with a hop limit below 2. */
	if (cm_path_is_routed(path) && (wc->wc_flags & IB_WC_GRH))
		rec->hop_limit = path->hop_limit > 1 ? path->hop_limit : U8_MAX;
	return path == primary || cm_share_next_hop(primary, path);
}

/*
 * The receiver's record for @path of a REQ; @back leads to the REQ's sender.
 * Returns false for an alternate path whose next hop is unknown.
 */
bool cm_path_from_wire(struct sa_path_rec *rec, const struct cm_path *path,
		       const struct cm_rx *rx, const struct cm_route *back)
{
	const struct cm_req *req = &rx->msg.req;
	bool known_rate = ib_rate_to_mbps(path->rate) > 0;

	*rec = (struct sa_path_rec){
		.service_id = cpu_to_be64(req->service_id),
		.dgid = path->sender_gid,
		.sgid = path->receiver_gid,
		.flow_label = cpu_to_be32(path->flow_label),
		.hop_limit = path->hop_limit,
		.traffic_class = path->traffic_class,
		.reversible = 1,
		.pkey = cpu_to_be16(req->pkey),
		.sl = path->sl,
		.mtu_selector = IB_SA_EQ,
		.mtu = req->mtu,
		.rate_selector = IB_SA_EQ,
		.rate = known_rate ? path->rate : IB_RATE_PORT_CURRENT,
		.packet_life_time_selector = IB_SA_EQ,
		.packet_life_time = max(path->ack_timeout - 1, 0),
	};

	/* Use a GRH if and only if the REQ did, with hops enough to get back. */
	if (path == &req->primary)
		rec->hop_limit = back->ah_attr.grh.hop_limit;

	if (back->ah_attr.type == RDMA_AH_ATTR_TYPE_ROCE)
		cm_address_roce(rec, &back->ah_attr);
	else if (rx->packet.port->opa && ib_is_opa_gid(&path->sender_gid))
		cm_address_opa(rec);
	else
		return cm_address_ib(rec, path, rx);
	return true;
}

/* @route must be empty, and stays so on failure. May sleep. */
int cm_route_resolve(struct cm_device *dev, struct sa_path_rec *rec,
		     const struct ib_gid_attr *sgid, struct cm_route *route)
{
	route->ack_timeout = cm_round_trip(rec);
	return dev->link->resolve(dev, rec, sgid, route);
}

/* Sends the QP's packets to one LID, and the CM's own to another. */
void cm_route_split(struct cm_route *route, u32 data_lid, u32 message_lid)
{
	if (route->ah_attr.type != RDMA_AH_ATTR_TYPE_IB ||
	    !cm_lid_is_unicast(data_lid))
		return;
	rdma_ah_set_dlid(&route->ah_attr, data_lid);
	route->message_lid = message_lid;
}

void cm_route_release(struct cm_route *route)
{
	rdma_destroy_ah_attr(&route->ah_attr);
	route->port = NULL;
}

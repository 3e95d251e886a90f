// SPDX-License-Identifier: GPL-2.0
/* Makes and destroys queue pairs. The card first hears of one when it leaves Reset. */
#include "verbs.h"

#define LOG_MAX_MAD_PACKET	11

/* Only a ConnectX has this flag in its multicast table, and only its QPs can ask for it. */
#define MEMBER_BLOCKS_LOOPBACK	BIT(30)

static u32 allowed_flags(const struct ib_qp *ibqp, bool user)
{
	u64 features = ibqp->device->attrs.kernel_cap_flags;
	u32 flags = 0;

	if (features & IBK_BLOCK_MULTICAST_LOOPBACK)
		flags |= IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	if (!user && ibqp->qp_type == IB_QPT_UD && (features & IBK_UD_TSO))
		flags |= IB_QP_CREATE_IPOIB_UD_LSO;
	return flags;
}

static int check_kind(const struct linof_mlx_qp *qp, bool user)
{
	const struct ib_qp *ibqp = &qp->ibqp;
	bool special = linof_mlx_is_special(ibqp->qp_type);

	if (ibqp->qp_type > IB_QPT_UD || ibqp->rwq_ind_tbl || (user && special) ||
	    (qp->create_flags & ~allowed_flags(ibqp, user)))
		return -EOPNOTSUPP;
	if (!ibqp->send_cq || !ibqp->recv_cq)
		return linof_mlx_refuse(qp->card, "a QP needs a CQ for each queue");
	if (special && !rdma_is_port_valid(ibqp->device, ibqp->port))
		return linof_mlx_refuse(qp->card, "there is no such port");
	return 0;
}

/* A driver may allow a datagram more than this. */
static u8 log_max_message(const struct linof_mlx_qp *qp)
{
	if (linof_mlx_is_connected(qp->ibqp.qp_type))
		return ilog2(qp->card->adapter.max_msg_sz);
	return LOG_MAX_MAD_PACKET;
}

static void init_qp(struct linof_mlx_qp *qp, const struct ib_qp_init_attr *init,
		    struct ib_udata *udata)
{
	qp->cap = init->cap;
	qp->state = IB_QPS_RESET;
	qp->sink.kind = LINOF_MLX_SINK_QP;
	qp->sink.owner.qp = &qp->ibqp;
	qp->profile = (struct linof_mlx_qp_profile){
		.type = init->qp_type,
		.pdn = to_linof_mlx_pd(qp->ibqp.pd)->pdn,
		.uar = mlx_uar_of(qp->card, udata),
		.send_cqn = to_linof_mlx_cq(init->send_cq)->sink.number,
		.receive_cqn = to_linof_mlx_cq(init->recv_cq)->sink.number,
		.srqn = init->srq ? to_linof_mlx_srq(init->srq)->sink.number : 0,
		.datagram_mtu = qp->card->verbs->qp->max_mtu,
		.log_max_message = log_max_message(qp),
		.has_srq = init->srq,
		.signals_all = init->sq_sig_type == IB_SIGNAL_ALL_WR,
		.privileged = !udata,
	};
	mutex_init(&qp->mutex);
	spin_lock_init(&qp->sq.lock);
	spin_lock_init(&qp->rq.lock);
}

int linof_mlx_ring_alloc(struct linof_mlx_ring *ring, void *entries,
			 struct linof_mlx_queue_shape shape, u32 capacity, u32 max_sge)
{
	ring->entries = entries;
	ring->mask = BIT(shape.log_size) - 1;
	ring->shift = shape.shift;
	ring->capacity = capacity;
	ring->max_sge = max_sge;
	ring->wr_ids = kvmalloc_array(ring->mask + 1, sizeof(*ring->wr_ids), GFP_KERNEL);
	return ring->wr_ids ? 0 : -ENOMEM;
}
EXPORT_SYMBOL_GPL(linof_mlx_ring_alloc);

/* The card's own numbers for the special QPs are QP0 of each port, then QP1 of each. */
static int get_number(struct linof_mlx_qp *qp)
{
	struct linof_mlx *card = qp->card;
	struct ib_qp *ibqp = &qp->ibqp;
	int err = 0;

	if (linof_mlx_is_special(ibqp->qp_type)) {
		ibqp->qp_num = ibqp->qp_type == IB_QPT_GSI;
		qp->profile.qpn = card->profile.special_qpn + ibqp->qp_num * LINOF_MLX_MAX_PORTS +
				  ibqp->port - 1;
	} else {
		err = linof_mlx_pool_get(card, &card->qps, &qp->profile.qpn);
		ibqp->qp_num = qp->profile.qpn;
	}
	qp->sink.number = qp->profile.qpn;
	return err;
}

static void release(struct linof_mlx_qp *qp)
{
	struct linof_mlx *card = qp->card;

	card->verbs->qp->put_memory(qp);
	kvfree(qp->rq.wr_ids);
	kvfree(qp->sq.wr_ids);
	linof_mlx_buffer_free(card, &qp->buffer);
	if (!linof_mlx_is_special(qp->ibqp.qp_type))
		linof_mlx_pool_put(card, &card->qps, qp->profile.qpn);
}

static void withdraw(struct linof_mlx_qp *qp)
{
	if (qp->profile.privileged) {
		mlx_cq_detach(to_linof_mlx_cq(qp->ibqp.send_cq), qp);
		if (qp->ibqp.recv_cq != qp->ibqp.send_cq)
			mlx_cq_detach(to_linof_mlx_cq(qp->ibqp.recv_cq), qp);
	}
	linof_mlx_sink_remove(&qp->card->sinks, &qp->sink);
}

/* Lets events and completions find the QP. A second QP0 or QP1 of a port fails here. */
static int publish(struct linof_mlx_qp *qp)
{
	int err = linof_mlx_sink_add(&qp->card->sinks, &qp->sink);

	if (err || !qp->profile.privileged)
		return err;
	qp->card->verbs->qp->clear(qp);
	err = mlx_cq_attach(to_linof_mlx_cq(qp->ibqp.send_cq), qp) ?:
	      mlx_cq_attach(to_linof_mlx_cq(qp->ibqp.recv_cq), qp);
	if (err)
		withdraw(qp);
	return err;
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct linof_mlx_qp *qp = to_linof_mlx_qp(ibqp);
	int err;

	qp->card = to_linof_mlx(ibqp->device);
	qp->create_flags = init->create_flags;
	err = check_kind(qp, udata);
	if (err)
		return err;
	init_qp(qp, init, udata);
	err = get_number(qp);
	if (err)
		return err;
	err = qp->card->verbs->qp->get_memory(qp, udata) ?: publish(qp);
	if (err)
		release(qp);
	else
		init->cap = qp->cap;
	return err;
}

/*
 * ib_core destroys QP0 and QP1 undrained, and a handler that is still answering
 * a MAD will post to them. One that starts later finds the port closed.
 */
static void await_mad_handler(struct ib_cq *cq)
{
	if (mlx_is_polled_by_work(cq))
		flush_work(&cq->work);
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct linof_mlx_qp *qp = to_linof_mlx_qp(ibqp);

	if (linof_mlx_is_special(ibqp->qp_type))
		await_mad_handler(ibqp->recv_cq);
	scoped_guard(mutex, &qp->mutex)
		mlx_qp_reset(qp);
	withdraw(qp);
	release(qp);
	return 0;
}

static int attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct linof_mlx_qp *qp = to_linof_mlx_qp(ibqp);
	u32 member = qp->profile.qpn;

	if (qp->create_flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK)
		member |= MEMBER_BLOCKS_LOOPBACK;
	return linof_mlx_mcast_attach(&qp->card->mcast, gid, member);
}

static int detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct linof_mlx_qp *qp = to_linof_mlx_qp(ibqp);

	return linof_mlx_mcast_detach(&qp->card->mcast, gid, qp->profile.qpn);
}

const struct ib_device_ops mlx_qp_ops = {
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,
	.modify_qp = mlx_modify_qp,
	.query_qp = mlx_query_qp,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};

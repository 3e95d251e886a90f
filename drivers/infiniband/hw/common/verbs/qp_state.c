// SPDX-License-Identifier: GPL-2.0
/* The transitions of a queue pair. */
#include "verbs.h"

/* In the input modifier of RTS2SQD. */
#define REPORT_DRAINED		BIT(31)

/* A port trains only while its QP0 can take what the subnet manager sends. */
static int set_port_open(struct linof_mlx_qp *qp, bool open)
{
	int err;

	if (qp->ibqp.qp_type != IB_QPT_SMI || qp->opened_port == open)
		return 0;
	if (open)
		err = qp->card->verbs->qp->open_port(qp->card, qp->ibqp.port);
	else
		err = linof_mlx_run(qp->card, .op = LINOF_MLX_CLOSE_PORT, .in_mod = qp->ibqp.port);
	qp->opened_port = open && !err;
	return err;
}

/* Cannot fail: a card that refuses is stopped. */
void mlx_qp_reset(struct linof_mlx_qp *qp)
{
	struct ib_qp *ibqp = &qp->ibqp;

	lockdep_assert_held(&qp->mutex);
	if (qp->state == IB_QPS_RESET)
		return;
	set_port_open(qp, false);
	linof_mlx_run(qp->card, .op = LINOF_MLX_2RST_QP, .in_mod = qp->profile.qpn,
		      .op_mod = qp->card->verbs->qp->reset_modifier);
	WRITE_ONCE(qp->state, IB_QPS_RESET);
	qp->max_dest_rd_atomic = 0;
	if (!qp->profile.privileged)
		return;

	linof_mlx_cq_purge(to_linof_mlx_cq(ibqp->recv_cq), qp);
	if (ibqp->send_cq != ibqp->recv_cq)
		linof_mlx_cq_purge(to_linof_mlx_cq(ibqp->send_cq), qp);
}

static void encode_rates(struct linof_mlx *card, struct linof_mlx_qp_change *change)
{
	const struct ib_qp_attr *attr = change->attr;

	if (change->mask & IB_QP_AV)
		change->rate = card->verbs->encode_rate(card, change->port,
							attr->ah_attr.static_rate);
	if (change->mask & IB_QP_ALT_PATH)
		change->alternate_rate = card->verbs->encode_rate(card, attr->alt_port_num,
								  attr->alt_ah_attr.static_rate);
}

static int tell_card(struct linof_mlx_qp *qp, struct linof_mlx_qp_change *change)
{
	struct linof_mlx_qp_context context;
	u32 modifier = qp->profile.qpn;
	int err;

	if ((change->mask & IB_QP_EN_SQD_ASYNC_NOTIFY) && change->attr->en_sqd_async_notify)
		modifier |= REPORT_DRAINED;
	encode_rates(qp->card, change);
	qp->card->verbs->qp->encode(qp, change, &context);
	err = linof_mlx_run(qp->card, .op = linof_mlx_qp_command(change->from, change->to),
			    .in_mod = modifier, .in = &context, .in_len = sizeof(context));
	if (change->to != IB_QPS_ERR)
		return err;
	/* The kernel drains its QPs this way, and frees their buffers whatever the answer. */
	if (err && qp->profile.privileged)
		linof_mlx_fail(qp->card, "it will not stop QP %#x", qp->profile.qpn);
	/* An orphan is as good as in the Error state. */
	return linof_mlx_failed(qp->card) ? 0 : err;
}

static void remember(struct linof_mlx_qp *qp, const struct linof_mlx_qp_change *change)
{
	const struct ib_qp_attr *attr = change->attr;

	WRITE_ONCE(qp->state, change->to);
	qp->access = change->access;
	qp->max_dest_rd_atomic = change->max_dest_rd_atomic;
	if (change->mask & IB_QP_PKEY_INDEX)
		WRITE_ONCE(qp->pkey_index, attr->pkey_index);
	if (change->mask & IB_QP_QKEY)
		WRITE_ONCE(qp->qkey, attr->qkey);
	/* Only RTR to RTS sets it, and nobody sends before that. */
	if (change->mask & IB_QP_SQ_PSN)
		qp->send_psn = attr->sq_psn;
}

static int apply(struct linof_mlx_qp *qp, struct linof_mlx_qp_change *change)
{
	int err;

	if (change->to == IB_QPS_RESET) {
		mlx_qp_reset(qp);
		if (qp->profile.privileged)
			qp->card->verbs->qp->clear(qp);
		return 0;
	}
	err = tell_card(qp, change);
	if (err)
		return err;
	remember(qp, change);
	if (change->to == IB_QPS_RTR)
		return set_port_open(qp, true);
	if (change->to == IB_QPS_ERR) {
		set_port_open(qp, false);
		if (qp->ibqp.srq && linof_mlx_failed(qp->card))
			linof_mlx_sink_raise(&qp->sink, IB_EVENT_QP_LAST_WQE_REACHED);
	}
	return 0;
}

static struct linof_mlx_qp_change plan(const struct linof_mlx_qp *qp, const struct ib_qp_attr *attr,
				       int mask)
{
	/* The card goes from RTS to SQE by itself, so the caller may know better. */
	enum ib_qp_state from = mask & IB_QP_CUR_STATE ? attr->cur_qp_state : qp->state;

	return (struct linof_mlx_qp_change){
		.from = from,
		.to = mask & IB_QP_STATE ? attr->qp_state : from,
		.attr = attr,
		.mask = mask,
		.port = mask & IB_QP_PORT ? attr->port_num : qp->ibqp.port,
		.access = mask & IB_QP_ACCESS_FLAGS ? attr->qp_access_flags : qp->access,
		.max_dest_rd_atomic = mask & IB_QP_MAX_DEST_RD_ATOMIC ? attr->max_dest_rd_atomic :
									qp->max_dest_rd_atomic,
	};
}

static const char *find_fault(const struct linof_mlx_qp *qp,
			      const struct linof_mlx_qp_change *change)
{
	const struct ib_device *ibdev = qp->ibqp.device;
	const struct linof_mlx_qp_limits limits = {
		.max_rd_atomic = ibdev->attrs.max_qp_init_rd_atom,
		.max_dest_rd_atomic = ibdev->attrs.max_qp_rd_atom,
		.pkeys = ibdev->attrs.max_pkeys,
		.ports = ibdev->phys_port_cnt,
		.max_mtu = qp->card->verbs->qp->max_mtu,
	};

	if ((u32)change->from > IB_QPS_ERR || (u32)change->to > IB_QPS_ERR)
		return "there is no such state";
	if (change->from != qp->state && qp->state < IB_QPS_RTS)
		return "the QP is not in the state that the caller names";
	if (!ib_modify_qp_is_ok(change->from, change->to, qp->ibqp.qp_type, change->mask))
		return "the transition does not exist, or takes other attributes";
	return linof_mlx_qp_fault(change->attr, change->mask, &limits);
}

int mlx_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct linof_mlx_qp *qp = to_linof_mlx_qp(ibqp);
	struct linof_mlx_qp_change change;
	const char *fault;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;
	guard(mutex)(&qp->mutex);
	change = plan(qp, attr, mask);
	fault = find_fault(qp, &change);
	return fault ? linof_mlx_refuse(qp->card, fault) : apply(qp, &change);
}

static void decode_rate(struct linof_mlx *card, struct rdma_ah_attr *address)
{
	address->static_rate = card->verbs->decode_rate(card, address->port_num,
							address->static_rate);
}

static int ask_card(struct linof_mlx_qp *qp, struct ib_qp_attr *attr)
{
	struct linof_mlx_qp_context context;
	int err;

	err = linof_mlx_run(qp->card, .op = LINOF_MLX_QUERY_QP, .in_mod = qp->profile.qpn,
			    .out = &context, .out_len = sizeof(context)) ?:
	      qp->card->verbs->qp->decode(&context, qp->ibqp.qp_type, attr);
	if (err)
		return err;
	/* Only the host resets a QP. To believe otherwise would skip the reset at its end. */
	if (attr->qp_state == IB_QPS_RESET)
		return -EIO;
	WRITE_ONCE(qp->state, attr->qp_state);
	decode_rate(qp->card, &attr->ah_attr);
	decode_rate(qp->card, &attr->alt_ah_attr);
	return 0;
}

int mlx_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		 struct ib_qp_init_attr *init)
{
	struct linof_mlx_qp *qp = to_linof_mlx_qp(ibqp);
	int err;

	*attr = (struct ib_qp_attr){ .qp_state = IB_QPS_RESET, .cap = qp->cap };
	*init = (struct ib_qp_init_attr){
		.qp_type = ibqp->qp_type,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = qp->cap,
		.create_flags = qp->create_flags,
		.sq_sig_type = qp->profile.signals_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
	};
	guard(mutex)(&qp->mutex);
	err = qp->state == IB_QPS_RESET ? 0 : ask_card(qp, attr);
	attr->cur_qp_state = attr->qp_state;
	/* A ConnectX learns the port only on the way to RTR. */
	if (attr->qp_state == IB_QPS_INIT)
		attr->port_num = ibqp->port;
	return err;
}

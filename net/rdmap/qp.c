// SPDX-License-Identifier: GPL-2.0
/*
 * Queue pairs. An iWARP QP has three real states: without a connection (Reset, Init and RTR,
 * which rdma_cm visits in any order), connected (RTS), and Error.
 */
#include <linux/cred.h>

#include "conn.h"
#include "stream.h"

static void serve(struct rdmap_qp *qp)
{
	mutex_lock(&qp->mutex);
	if (qp->stream) {
		rdmap_sq_import(&qp->sq);
		rdmap_stream_send(qp->stream);
	} else if (qp->state == IB_QPS_ERR) {
		rdmap_sq_flush(qp);
		rdmap_rq_flush(qp);
	}
	mutex_unlock(&qp->mutex);
}

static void serve_later(struct work_struct *work)
{
	serve(container_of(work, struct rdmap_qp, work));
}

int rdmap_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct rdmap_qp *qp = to_rdmap_qp(ibqp);
	int err;

	/* A process posts in its ring, and rings the doorbell with an empty list. */
	if (qp->sq.ring.shared) {
		if (wr) {
			*bad = wr;
			return -EINVAL;
		}
		serve(qp);
		return 0;
	}
	err = rdmap_sq_post(&qp->sq, wr, bad);
	queue_work(rdmap_wq, &qp->work);
	return err;
}

int rdmap_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct rdmap_qp *qp = to_rdmap_qp(ibqp);
	int err;

	if (ibqp->srq) {
		*bad = wr;
		return -EINVAL;
	}
	err = rdmap_rq_post(&qp->rq, wr, bad);
	/* The queue's lock orders this against a flush: one of the two sees the other. */
	if (READ_ONCE(qp->state) == IB_QPS_ERR)
		queue_work(rdmap_wq, &qp->work);
	return err;
}

void rdmap_qp_event(struct rdmap_qp *qp, enum ib_event_type type)
{
	struct ib_event event = {
		.device = qp->ibqp.device,
		.element.qp = &qp->ibqp,
		.event = type,
	};

	if (qp->ibqp.event_handler && !qp->resetting)
		qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
}

void rdmap_qp_attach(struct rdmap_qp *qp, struct rdmap_stream *stream)
{
	lockdep_assert_held(&rdmap_cm_mutex);
	mutex_lock(&qp->mutex);
	qp->stream = stream;
	qp->ird = stream->terms.ird;
	qp->ord = stream->terms.ord;
	WRITE_ONCE(qp->state, IB_QPS_RTS);
	mutex_unlock(&qp->mutex);
	serve(qp);
}

void rdmap_qp_fail(struct rdmap_qp *qp)
{
	bool was_failed = qp->state == IB_QPS_ERR;

	lockdep_assert_held(&rdmap_cm_mutex);
	mutex_lock(&qp->mutex);
	WRITE_ONCE(qp->state, qp->resetting ? IB_QPS_RESET : IB_QPS_ERR);
	if (qp->stream) {
		rdmap_stream_stop(qp->stream);
		rdmap_stream_destroy(qp->stream);
		qp->stream = NULL;
	}
	mutex_unlock(&qp->mutex);
	serve(qp);
	if (qp->ibqp.srq && !was_failed)
		rdmap_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
}

/* Ends any connection, and drops all work without completing it. */
static void reset(struct rdmap_qp *qp)
{
	qp->resetting = true;
	rdmap_conn_drop(qp);
	rdmap_qp_fail(qp);
	qp->resetting = false;

	mutex_lock(&qp->mutex);
	rdmap_sq_reset(&qp->sq);
	if (qp->rq.ring.shared)
		rdmap_ring_set_tail(&qp->rq.ring, rdmap_ring_head(&qp->rq.ring));
	mutex_unlock(&qp->mutex);
	rdmap_cq_forget(qp->ibqp.send_cq, &qp->ibqp);
	rdmap_cq_forget(qp->ibqp.recv_cq, &qp->ibqp);
}

static int change_state(struct rdmap_qp *qp, enum ib_qp_state state)
{
	switch (state) {
	case IB_QPS_RESET:
		reset(qp);
		return 0;
	case IB_QPS_INIT:
	case IB_QPS_RTR:
		if (qp->state == IB_QPS_RTS || qp->state == IB_QPS_ERR)
			return -EINVAL;
		mutex_lock(&qp->mutex);
		WRITE_ONCE(qp->state, state);
		mutex_unlock(&qp->mutex);
		return 0;
	case IB_QPS_RTS:
		return qp->stream ? 0 : -EINVAL;
	case IB_QPS_SQD:
		/* This is how iw_cm asks for an orderly close. */
		serve(qp);
		fallthrough;
	case IB_QPS_ERR:
		rdmap_conn_drop(qp);
		rdmap_qp_fail(qp);
		return 0;
	default:
		return -EINVAL;
	}
}

/* The other attributes describe InfiniBand paths and retries, which are TCP's business here. */
int rdmap_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct rdmap_qp *qp = to_rdmap_qp(ibqp);
	int err = 0;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;
	rdmap_cm_lock();
	if (mask & IB_QP_STATE)
		err = change_state(qp, attr->qp_state);
	if (!err && mask & IB_QP_ACCESS_FLAGS)
		qp->access = attr->qp_access_flags;
	rdmap_cm_unlock();
	return err;
}

int rdmap_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_qp_init_attr *init)
{
	struct rdmap_qp *qp = to_rdmap_qp(ibqp);
	enum ib_qp_state state = READ_ONCE(qp->state);

	*attr = (struct ib_qp_attr) {
		.qp_state = state,
		.cur_qp_state = state,
		.path_mtu = ib_mtu_int_to_enum(READ_ONCE(to_rdmap(ibqp->device)->rnic.netdev->mtu)),
		.qp_access_flags = qp->access,
		.cap = {
			.max_send_wr = qp->sq.mask,
			.max_recv_wr = qp->rq.ring.mask,
			.max_send_sge = qp->sq.max_sge,
			.max_recv_sge = qp->rq.max_sge,
			.max_inline_data = qp->sq.max_inline,
		},
		.max_rd_atomic = qp->ord,
		.max_dest_rd_atomic = qp->ird,
		.port_num = 1,
	};
	*init = (struct ib_qp_init_attr) {
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->sq.signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	return 0;
}

static void free_queues(struct rdmap_qp *qp)
{
	rdmap_ring_destroy(&qp->rq.ring);
	rdmap_sq_destroy(&qp->sq);
}

int rdmap_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct rdmap_device *dev = to_rdmap(ibqp->device);
	struct rdmap_qp *qp = to_rdmap_qp(ibqp);
	struct rxe_create_qp_resp response = {};
	int err;

	if (init->qp_type != IB_QPT_RC || init->create_flags)
		return -EOPNOTSUPP;
	if (!init->send_cq || !init->recv_cq)
		return -EINVAL;
	qp->creator = current_euid();
	mutex_init(&qp->mutex);
	INIT_WORK(&qp->work, serve_later);
	refcount_set(&qp->users, 1);
	init_completion(&qp->unused);

	err = rdmap_sq_create(&qp->sq, init, udata, &response.sq_mi);
	if (!err && !init->srq)
		err = rdmap_rq_create(&qp->rq, &init->cap.max_recv_wr, init->cap.max_recv_sge,
				      udata, &response.rq_mi);
	err = err ?: rdmap_respond(udata, &response, sizeof(response));
	if (!err && xa_alloc_cyclic(&dev->qps, &ibqp->qp_num, qp, XA_LIMIT(2, RDMAP_MAX_QP + 1),
				    &dev->next_qp, GFP_KERNEL) < 0)
		err = -ENOMEM;
	if (err)
		free_queues(qp);
	else
		atomic_inc(&to_rdmap_pd(ibqp->pd)->qps);
	return err;
}

bool rdmap_qp_is_callers(const struct rdmap_qp *qp)
{
	return uid_eq(qp->creator, current_euid()) || capable(CAP_NET_ADMIN);
}

struct ib_qp *rdmap_find_qp(struct ib_device *ibdev, int number)
{
	struct rdmap_qp *qp = xa_load(&to_rdmap(ibdev)->qps, (u32)number);

	return qp ? &qp->ibqp : NULL;
}

void rdmap_hold_qp(struct ib_qp *ibqp)
{
	refcount_inc(&to_rdmap_qp(ibqp)->users);
}

void rdmap_release_qp(struct ib_qp *ibqp)
{
	struct rdmap_qp *qp = to_rdmap_qp(ibqp);

	if (refcount_dec_and_test(&qp->users))
		complete(&qp->unused);
}

int rdmap_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct rdmap_qp *qp = to_rdmap_qp(ibqp);

	xa_erase(&to_rdmap(ibqp->device)->qps, ibqp->qp_num);
	rdmap_cm_lock();
	reset(qp);
	qp->resetting = true;
	rdmap_cm_unlock();

	/*
	 * iw_cm finds a QP and then holds it, with interrupts off. It lets go on the
	 * event that ended the connection.
	 */
	synchronize_rcu();
	rdmap_release_qp(ibqp);
	wait_for_completion(&qp->unused);
	cancel_work_sync(&qp->work);
	atomic_dec(&to_rdmap_pd(ibqp->pd)->qps);
	free_queues(qp);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Posts and polls as a kernel user of verbs, for the benchmark. Write a count of
 * messages to /sys/kernel/debug/post_probe. Each is one receive and one
 * signalled Send of 64 bytes, posted singly on an RC queue pair that is
 * connected to itself. The writer sleeps once for a batch, and then polls.
 *
 * Each writer has its own queues, and the completion vector of its processor.
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_verbs.h>

#define MESSAGE_BYTES	64
#define BATCH		128
#define POLL_BATCH	16
#define PATIENCE	(20 * HZ)

struct rig {
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct ib_sge sge;
	struct completion last_arrived;
	struct ib_wc wcs[POLL_BATCH];
	u8 message[MESSAGE_BYTES] ____cacheline_aligned;
};

/* Read across a run, which keeps the device. */
static DECLARE_RWSEM(run_lock);
static struct ib_device *device;
static struct dentry *file;

static void wake(struct ib_cq *cq, void *context)
{
	complete(context);
}

static int connect_to_itself(struct ib_qp *qp)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT, .port_num = 1, .path_mtu = IB_MTU_256,
		.dest_qp_num = qp->qp_num,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1 },
	};
	struct ib_port_attr port;
	int err = ib_query_port(device, 1, &port);

	if (err)
		return err;
	rdma_ah_set_dlid(&attr.ah_attr, port.lid);
	err = ib_modify_qp(qp, &attr,
			   IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS);
	attr.qp_state = IB_QPS_RTR;
	err = err ?: ib_modify_qp(qp, &attr,
				  IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
				  IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER);
	attr.qp_state = IB_QPS_RTS;
	return err ?: ib_modify_qp(qp, &attr,
				   IB_QP_STATE | IB_QP_SQ_PSN | IB_QP_MAX_QP_RD_ATOMIC |
				   IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY);
}

static int post_batch(struct rig *rig)
{
	const struct ib_recv_wr receive = { .sg_list = &rig->sge, .num_sge = 1 };
	struct ib_send_wr send = { .opcode = IB_WR_SEND, .sg_list = &rig->sge, .num_sge = 1 };
	int err = ib_req_notify_cq(rig->cq, IB_CQ_SOLICITED);

	for (int left = BATCH; !err && left--;) {
		send.send_flags = IB_SEND_SIGNALED | (left ? 0 : IB_SEND_SOLICITED);
		err = ib_post_recv(rig->qp, &receive, NULL) ?: ib_post_send(rig->qp, &send, NULL);
	}
	return err;
}

static int poll_batch(struct rig *rig)
{
	unsigned long deadline = jiffies + PATIENCE;

	wait_for_completion_timeout(&rig->last_arrived, PATIENCE);
	for (int left = 2 * BATCH, count; left; left -= count) {
		count = ib_poll_cq(rig->cq, POLL_BATCH, rig->wcs);
		if (count < 0 || time_after(jiffies, deadline))
			return -ETIMEDOUT;
		for (int i = 0; i < count; i++)
			if (rig->wcs[i].status != IB_WC_SUCCESS)
				return -EIO;
		/* The last Send may complete after its receive. */
		if (!count)
			usleep_range(200, 400);
	}
	return 0;
}

static int run_on_queues(struct rig *rig, u64 count)
{
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { .max_send_wr = BATCH, .max_recv_wr = BATCH,
			 .max_send_sge = 1, .max_recv_sge = 1 },
	};
	const struct ib_cq_init_attr cq_attr = {
		.cqe = 2 * BATCH,
		.comp_vector = raw_smp_processor_id() % device->num_comp_vectors,
	};
	int err;

	rig->cq = ib_create_cq(device, wake, NULL, &rig->last_arrived, &cq_attr);
	if (IS_ERR(rig->cq))
		return PTR_ERR(rig->cq);
	init.send_cq = rig->cq;
	init.recv_cq = rig->cq;
	rig->qp = ib_create_qp(rig->pd, &init);
	err = PTR_ERR_OR_ZERO(rig->qp) ?: connect_to_itself(rig->qp);
	for (u64 done = 0; !err && done < count; done += BATCH)
		err = post_batch(rig) ?: poll_batch(rig);
	if (!IS_ERR(rig->qp))
		ib_destroy_qp(rig->qp);
	ib_destroy_cq(rig->cq);
	return err;
}

static int run(void *data, u64 count)
{
	struct rig *rig __free(kfree) = kzalloc(sizeof(*rig), GFP_KERNEL);
	int err = -ENOMEM;

	guard(rwsem_read)(&run_lock);
	if (!device)
		return -ENODEV;
	if (!rig)
		return -ENOMEM;
	init_completion(&rig->last_arrived);
	rig->pd = ib_alloc_pd(device, 0);
	if (IS_ERR(rig->pd))
		return PTR_ERR(rig->pd);
	rig->sge = (struct ib_sge){
		ib_dma_map_single(device, rig->message, MESSAGE_BYTES, DMA_BIDIRECTIONAL),
		MESSAGE_BYTES, rig->pd->local_dma_lkey,
	};
	if (!ib_dma_mapping_error(device, rig->sge.addr)) {
		err = run_on_queues(rig, count);
		ib_dma_unmap_single(device, rig->sge.addr, MESSAGE_BYTES, DMA_BIDIRECTIONAL);
	}
	ib_dealloc_pd(rig->pd);
	return err;
}
DEFINE_DEBUGFS_ATTRIBUTE(run_ops, NULL, run, "%llu");

static int take_device(struct ib_device *added)
{
	guard(rwsem_write)(&run_lock);
	if (device)
		return -EOPNOTSUPP;
	device = added;
	file = debugfs_create_file_unsafe(KBUILD_MODNAME, 0200, NULL, NULL, &run_ops);
	return 0;
}

static void drop_device(struct ib_device *removed, void *data)
{
	debugfs_remove(file);
	guard(rwsem_write)(&run_lock);
	device = NULL;
}

static struct ib_client client = { .name = "post_probe", .add = take_device, .remove = drop_device };

module_driver(client, ib_register_client, ib_unregister_client);
MODULE_DESCRIPTION("Posts and polls for LinOF's benchmark");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
/*
 * The device. To processes it presents itself as rxe, since librxe is the one stock provider
 * that passes atomics and immediate data on. So unloading rdma_rxe unregisters it too.
 */
#include <linux/module.h>
#include <rdma/uverbs_ioctl.h>

#include "conn.h"

/* The IEEE's null value, for a device that no company makes. Programs refuse 0. */
#define NO_VENDOR	0xffffff

struct rdmap_context {
	struct ib_ucontext ibcontext;
};

/*
 * Each entry holds a reference, and stays after its device is unregistered. Unregistering
 * it once more then waits until whoever did so first has left this module's code.
 */
static LIST_HEAD(devices);
static DEFINE_MUTEX(devices_lock);

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	if (udata && (udata->inlen || udata->outlen))
		return -EINVAL;
	*attr = (struct ib_device_attr) {
		.vendor_id = NO_VENDOR,
		.sys_image_guid = ibdev->node_guid,
		.device_cap_flags = IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_SYS_IMAGE_GUID,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG,
		.atomic_cap = IB_ATOMIC_HCA,
		.masked_atomic_cap = IB_ATOMIC_HCA,
		.max_mr_size = U64_MAX,
		.page_size_cap = ~(u64)(SZ_4K - 1),
		.max_fast_reg_page_list_len = RDMAP_MAX_FAST_PAGES,
		.max_mr = RDMAP_MAX_MR,
		.max_pd = RDMAP_MAX_QP,
		.max_qp = RDMAP_MAX_QP,
		.max_qp_wr = RDMAP_MAX_WR,
		.max_send_sge = RDMAP_MAX_SGE,
		.max_recv_sge = RDMAP_MAX_SGE,
		.max_sge_rd = RDMAP_MAX_SGE,
		.max_qp_rd_atom = MPA_MAX_DEPTH,
		.max_qp_init_rd_atom = MPA_MAX_DEPTH,
		.max_res_rd_atom = MPA_MAX_DEPTH * RDMAP_MAX_QP,
		.max_cq = 2 * RDMAP_MAX_QP,
		.max_cqe = RDMAP_MAX_CQE,
		.max_srq = RDMAP_MAX_QP,
		.max_srq_wr = RDMAP_MAX_WR,
		.max_srq_sge = RDMAP_MAX_SGE,
	};
	return 0;
}

/* A protection domain starts as zeros, and a context is only its mappings. */
static int pd_needs_nothing(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static int alloc_context(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void context_needs_nothing(struct ib_ucontext *context)
{
}

static const struct rdma_stat_desc counter_names[RDMAP_COUNTERS] = {
	[RDMAP_TERMINATES_SENT].name = "terminates_sent",
	[RDMAP_TERMINATES_RECEIVED].name = "terminates_received",
	[RDMAP_BAD_HANDSHAKES].name = "bad_handshakes",
	[RDMAP_HANDSHAKE_TIMEOUTS].name = "handshake_timeouts",
	[RDMAP_RECEIVE_WAITS].name = "receive_waits",
};

static struct rdma_hw_stats *alloc_counters(struct ib_device *ibdev, u32 port_num)
{
	return rdma_alloc_hw_stats_struct(counter_names, RDMAP_COUNTERS, 0);
}

static int read_counters(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port_num,
			 int index)
{
	for (int i = 0; i < RDMAP_COUNTERS; i++)
		stats->value[i] = atomic64_read(&to_rdmap(ibdev)->counters[i]);
	return RDMAP_COUNTERS;
}

static void dealloc_device(struct ib_device *ibdev)
{
	struct rdmap_device *dev = to_rdmap(ibdev);

	rdmap_conn_drop_all(ibdev);
	xa_destroy(&dev->qps);
	xa_destroy(&dev->regions);
	linof_rnic_release(&dev->rnic);
}

COMPAT_ADAPT(create_cq, rdmap_create_cq);
COMPAT_ADAPT(reg_user_mr, rdmap_reg_user_mr);

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_RXE,
	.uverbs_abi_ver = 2,

	.alloc_hw_port_stats = alloc_counters,
	.alloc_mr = rdmap_alloc_mr,
	.alloc_pd = pd_needs_nothing,
	.alloc_ucontext = alloc_context,
	COMPAT_OP(create_cq, rdmap_create_cq),
	.create_qp = rdmap_create_qp,
	.create_srq = rdmap_create_srq,
	.dealloc_driver = dealloc_device,
	.dealloc_pd = pd_needs_nothing,
	.dealloc_ucontext = context_needs_nothing,
	.dereg_mr = rdmap_dereg_mr,
	.destroy_cq = rdmap_destroy_cq,
	.destroy_qp = rdmap_destroy_qp,
	.destroy_srq = rdmap_destroy_srq,
	/* With this, removal does not wait for processes to close the device. */
	.disassociate_ucontext = context_needs_nothing,
	.get_dma_mr = rdmap_get_dma_mr,
	.get_hw_stats = read_counters,
	.iw_accept = rdmap_accept,
	.iw_add_ref = rdmap_hold_qp,
	.iw_connect = rdmap_connect,
	.iw_create_listen = rdmap_create_listen,
	.iw_destroy_listen = rdmap_destroy_listen,
	.iw_get_qp = rdmap_find_qp,
	.iw_reject = rdmap_reject,
	.iw_rem_ref = rdmap_release_qp,
	.map_mr_sg = rdmap_map_mr_sg,
	.mmap = rdmap_mmap,
	.mmap_free = rdmap_mmap_free,
	.modify_qp = rdmap_modify_qp,
	.modify_srq = rdmap_modify_srq,
	.poll_cq = rdmap_poll_cq,
	.post_recv = rdmap_post_recv,
	.post_send = rdmap_post_send,
	.post_srq_recv = rdmap_post_srq_recv,
	.query_device = query_device,
	.query_qp = rdmap_query_qp,
	.query_srq = rdmap_query_srq,
	COMPAT_OP(reg_user_mr, rdmap_reg_user_mr),
	.req_notify_cq = rdmap_req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, rdmap_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_pd, rdmap_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_qp, rdmap_qp, ibqp),
	INIT_RDMA_OBJ_SIZE(ib_srq, rdmap_srq, ibsrq),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, rdmap_context, ibcontext),
};

void rdmap_device_init(struct rdmap_device *dev)
{
	xa_init_flags(&dev->qps, XA_FLAGS_ALLOC1);
	xa_init_flags(&dev->regions, XA_FLAGS_ALLOC1);
	ib_set_device_ops(&dev->rnic.ibdev, &device_ops);
}

static void forget(struct rdmap_device *dev)
{
	list_del(&dev->node);
	ib_unregister_device(&dev->rnic.ibdev);
	put_device(&dev->rnic.ibdev.dev);
}

int rdmap_device_add(const char *name, struct net_device *netdev)
{
	struct rdmap_device *dev, *next;
	struct ib_device *ibdev;
	int err;

	guard(mutex)(&devices_lock);
	list_for_each_entry_safe(dev, next, &devices, node) {
		const struct net_device *served = READ_ONCE(dev->rnic.netdev);

		if (served == netdev)
			return -EEXIST;
		if (!served)
			forget(dev);
	}

	dev = ib_alloc_device(rdmap_device, rnic.ibdev);
	if (!dev)
		return -ENOMEM;
	rdmap_device_init(dev);
	ibdev = &dev->rnic.ibdev;
	ibdev->num_comp_vectors = num_possible_cpus();
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	strscpy(ibdev->node_desc, "LinOF software iWARP");
	dev->rnic.max_msg_sz = RDMAP_MAX_MESSAGE;

	get_device(&ibdev->dev);
	err = linof_rnic_register(&dev->rnic, name, netdev);
	if (err) {
		put_device(&ibdev->dev);
		ib_dealloc_device(ibdev);
		return err;
	}
	list_add(&dev->node, &devices);
	return 0;
}

/* ib_unregister_driver() would take rxe's devices along. */
void rdmap_device_remove_all(void)
{
	struct rdmap_device *dev, *next;

	guard(mutex)(&devices_lock);
	list_for_each_entry_safe(dev, next, &devices, node)
		forget(dev);
}

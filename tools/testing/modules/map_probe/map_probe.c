// SPDX-License-Identifier: GPL-2.0
/*
 * Opens buffers to a peer and closes them again, for the benchmark. Write
 *
 *	METHOD BATCH COUNT
 *
 * to /sys/module/map_probe/parameters/run. Each of COUNT buffers is 16 scattered
 * pages, which the pool's cache never has. BATCH of them are open at a time.
 *
 *	request		the pool, by work request
 *	strict, pooled	the pool, by FMR
 *	full		a region that firmware commands make and destroy
 */
#include <linof/fmr_pool.h>
#include <linux/module.h>

#define PAGES		16
#define BUFFERS		256
#define MAX_BATCH	32
#define LIFETIME_MS	100
#define PATIENCE	(20 * HZ)

struct rig {
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct linof_fmr_pool *pool;
	struct completion news;
	struct linof_fmr_mapping mappings[MAX_BATCH];
	struct scatterlist buffers[BUFFERS][PAGES];
	u64 pages[BUFFERS][PAGES];
	u32 used;
};

/* Held across a run, which keeps the device. */
static DEFINE_MUTEX(run_lock);
static struct ib_device *device;

static void wake(void *context)
{
	complete(context);
}

static int await_news(struct rig *rig)
{
	return wait_for_completion_timeout(&rig->news, PATIENCE) ? 0 : -ETIMEDOUT;
}

/* It sends no packet, so it needs no real peer. */
static int make_queue_pair(struct rig *rig)
{
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { .max_send_wr = 2 * MAX_BATCH, .max_recv_wr = 1, .max_recv_sge = 1 },
	};
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT, .port_num = 1, .path_mtu = IB_MTU_256,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1, .ib.dlid = 1 },
	};
	int err;

	rig->cq = ib_alloc_cq(device, NULL, 2 * MAX_BATCH, 0, IB_POLL_SOFTIRQ);
	if (IS_ERR(rig->cq))
		return PTR_ERR(rig->cq);
	init.send_cq = rig->cq;
	init.recv_cq = rig->cq;
	rig->qp = ib_create_qp(rig->pd, &init);
	if (IS_ERR(rig->qp))
		return PTR_ERR(rig->qp);

	err = ib_modify_qp(rig->qp, &attr,
			   IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS);
	attr.qp_state = IB_QPS_RTR;
	err = err ?: ib_modify_qp(rig->qp, &attr,
				  IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
				  IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER);
	attr.qp_state = IB_QPS_RTS;
	return err ?: ib_modify_qp(rig->qp, &attr,
				   IB_QP_STATE | IB_QP_SQ_PSN | IB_QP_MAX_QP_RD_ATOMIC |
				   IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY);
}

static int post(struct rig *rig, struct linof_wr_chain *chain)
{
	return chain->first ? ib_post_send(rig->qp, chain->first, NULL) : 0;
}

static int open_batch(struct rig *rig, u32 batch)
{
	struct linof_wr_chain chain = {};

	for (u32 i = 0; i < batch; i++) {
		struct scatterlist *buffer = rig->buffers[rig->used++ % BUFFERS];
		int err;

		do {
			err = linof_fmr_map(rig->pool, &rig->mappings[i], buffer, PAGES,
					    IB_ACCESS_REMOTE_WRITE, 1);
		} while (err == -EAGAIN && !await_news(rig));
		if (err)
			return err;
		linof_fmr_grant(&rig->mappings[i], &chain);
	}
	return post(rig, &chain);
}

/* With soft interrupts off, as where a protocol reads its completions. */
static int close_batch(struct rig *rig, u32 batch)
{
	struct linof_wr_chain chain = {};
	int err;

	reinit_completion(&rig->news);
	local_bh_disable();
	for (u32 i = 0; i < batch; i++)
		linof_fmr_revoke(rig->pool, &rig->mappings[i]);
	linof_fmr_flush(rig->pool, &chain);
	err = post(rig, &chain);
	local_bh_enable();

	while (!err && batch) {
		if (linof_fmr_reap(rig->pool))
			batch--;
		else
			err = await_news(rig);
	}
	return err;
}

static int run_pool(struct rig *rig, bool by_request, u32 lifetime_ms, u32 batch, u32 count)
{
	struct linof_fmr_caps caps;
	const struct linof_fmr_pool_params params = {
		.caps = &caps,
		.regions = 2 * MAX_BATCH,
		.max_pages = PAGES,
		.reapable = wake,
		.context = &rig->news,
		.key_lifetime_ms = lifetime_ms,
	};
	int err = linof_fmr_query(device, &caps);

	if (!err && by_request != !caps.provider) {
		pr_err("map_probe: the pool would use the other method; see prefer_fmr\n");
		err = -EOPNOTSUPP;
	}
	if (!err && by_request)
		err = make_queue_pair(rig);
	if (err)
		return err;

	rig->pool = linof_fmr_pool_create(rig->pd, &params);
	err = PTR_ERR_OR_ZERO(rig->pool);
	for (u32 done = 0; !err && done < count; done += batch) {
		err = open_batch(rig, batch) ?: close_batch(rig, batch);
		/* Lets a flush run when it is due. */
		cond_resched();
	}
	return err;
}

/* What registering a process's memory asks of the card, without the pinning. */
static int run_full(struct rig *rig, u32 count)
{
	struct linof_fmr_provider *provider = linof_fmr_provider(device);
	int err = provider ? 0 : -EOPNOTSUPP;

	while (!err && count--) {
		const struct linof_fmr_buffer buffer = {
			rig->pages[count % BUFFERS], PAGES, IB_ACCESS_REMOTE_WRITE, 0,
			PAGES * LINOF_FMR_PAGE_SIZE,
		};
		struct linof_phys_fmr *region = linof_alloc_fmr(provider, rig->pd, PAGES);

		if (IS_ERR(region))
			return PTR_ERR(region);
		err = linof_map_fmr(region, &buffer);
		linof_dealloc_fmr(region);
	}
	return err;
}

/* No peer can reach this domain, so the card never uses the addresses. */
static void make_buffers(struct rig *rig)
{
	for (u32 n = 0; n < BUFFERS; n++) {
		sg_init_table(rig->buffers[n], PAGES);
		for (u32 i = 0; i < PAGES; i++) {
			rig->pages[n][i] = 2ULL * (n * PAGES + i) * LINOF_FMR_PAGE_SIZE;
			sg_dma_address(&rig->buffers[n][i]) = rig->pages[n][i];
			sg_dma_len(&rig->buffers[n][i]) = LINOF_FMR_PAGE_SIZE;
		}
	}
	for (u32 i = 0; i < MAX_BATCH; i++)
		linof_fmr_mapping_init(&rig->mappings[i]);
}

static int run_method(struct rig *rig, const char *method, u32 batch, u32 count)
{
	if (!strcmp(method, "request"))
		return run_pool(rig, true, 0, batch, count);
	if (!strcmp(method, "strict"))
		return run_pool(rig, false, 0, batch, count);
	if (!strcmp(method, "pooled"))
		return run_pool(rig, false, LIFETIME_MS, batch, count);
	return strcmp(method, "full") ? -EINVAL : run_full(rig, count);
}

static void release(struct rig *rig)
{
	if (!IS_ERR_OR_NULL(rig->qp))
		ib_destroy_qp(rig->qp);
	if (!IS_ERR_OR_NULL(rig->cq))
		ib_free_cq(rig->cq);
	if (!IS_ERR_OR_NULL(rig->pool))
		linof_fmr_pool_destroy(rig->pool);
	if (!IS_ERR(rig->pd))
		ib_dealloc_pd(rig->pd);
	kvfree(rig);
}

static int run(const char *text, const struct kernel_param *param)
{
	char method[16];
	struct rig *rig;
	u32 batch, count;
	int err;

	if (sscanf(text, "%15s %u %u", method, &batch, &count) != 3 || !batch || batch > MAX_BATCH)
		return -EINVAL;
	guard(mutex)(&run_lock);
	if (!device)
		return -ENODEV;
	rig = kvzalloc(sizeof(*rig), GFP_KERNEL);
	if (!rig)
		return -ENOMEM;
	init_completion(&rig->news);
	make_buffers(rig);
	rig->pd = ib_alloc_pd(device, 0);
	err = PTR_ERR_OR_ZERO(rig->pd) ?: run_method(rig, method, batch, count);
	release(rig);
	return err;
}
module_param_call(run, run, NULL, NULL, 0200);

static int take_device(struct ib_device *added)
{
	guard(mutex)(&run_lock);
	device = device ?: added;
	return 0;
}

static void drop_device(struct ib_device *removed, void *data)
{
	guard(mutex)(&run_lock);
	if (device == removed)
		device = NULL;
}

static struct ib_client client = { .name = "map_probe", .add = take_device, .remove = drop_device };

module_driver(client, ib_register_client, ib_unregister_client);
MODULE_DESCRIPTION("Maps and unmaps buffers for LinOF's benchmark");
MODULE_LICENSE("GPL");

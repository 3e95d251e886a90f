// SPDX-License-Identifier: GPL-2.0
/*
 * Bad arguments, each beside the good one that it differs from. Those that
 * libibverbs would catch or work out itself are written straight to the kernel.
 */
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>
#include <rdma/mthca-abi.h>
#include "verbs_rig.h"

/*
 * The ABI puts the driver's part in the flexible array that ends the core's
 * part, and values outside an enum are the point here.
 * NOLINTBEGIN(*-gnu-variable-sized-type-not-at-end, *.EnumCastOutOfRange)
 */

#define BUFFER_SIZE	(16 * PAGE)
#define UNMAPPED	PAGE

#define TAVOR		0x5a44
#define ARBEL_AS_TAVOR	0x6278

/* The core's part of the last answer, and then the driver's. */
static uint32_t response[32];

/* Returns 0 or an errno. */
static int command(struct rig *rig, uint32_t number, void *request, size_t size)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t body[16];
	} message = { .header = { number, (sizeof(message.header) + size) / 4, sizeof(response) / 4 } };

	memcpy(message.body, request, size);
	message.body[0] = (uintptr_t)response;
	return write(rig->context->cmd_fd, &message, sizeof(message.header) + size) < 0 ? errno : 0;
}

static uint64_t new_buffer(int protection)
{
	return (uintptr_t)map_memory(BUFFER_SIZE, protection);
}

/* Sends @good with one field changed. */
#define EXPECT(error, number, good, field, value) do {				\
	__typeof__(good) changed = good;					\
										\
	changed.field = (value);						\
	CHECK(command(rig, number, &changed, sizeof(changed)) == (error));	\
} while (0)

static void create_qp(struct rig *rig)
{
	const uint32_t number = IB_USER_VERBS_CMD_CREATE_QP;
	struct {
		struct ib_uverbs_create_qp core;
		struct mlx4_ib_create_qp own;
	} good = {
		.core = { .pd_handle = rig->pd->handle, .send_cq_handle = rig->cq->handle,
			  .recv_cq_handle = rig->cq->handle, .max_recv_wr = 4, .max_recv_sge = 1,
			  .qp_type = IBV_QPT_RC },
		.own = { .buf_addr = new_buffer(PROT_READ | PROT_WRITE),
			 .db_addr = new_buffer(PROT_READ | PROT_WRITE), .log_sq_bb_count = 6,
			 .log_sq_stride = 6 },
	};

	EXPECT(0, number, good, own.log_sq_stride, 7);
	EXPECT(EINVAL, number, good, own.log_sq_stride, 5);
	EXPECT(EINVAL, number, good, own.log_sq_stride, 11);
	EXPECT(EINVAL, number, good, own.log_sq_bb_count, 16);
	EXPECT(EINVAL, number, good, own.log_sq_bb_count, 255);
	EXPECT(EINVAL, number, good, own.inl_recv_sz, 1U << 31);
	EXPECT(EINVAL, number, good, own.inl_recv_sz, 48);
	EXPECT(EINVAL, number, good, own.buf_addr, good.own.buf_addr + 64);
	EXPECT(EFAULT, number, good, own.buf_addr, UNMAPPED);
	EXPECT(EINVAL, number, good, own.db_addr, good.own.db_addr + PAGE - 2);
	EXPECT(EFAULT, number, good, own.db_addr, UNMAPPED);
	EXPECT(EINVAL, number, good, core.max_recv_wr, 0);
	EXPECT(EINVAL, number, good, core.max_recv_wr, rig->device.max_qp_wr + 1);
	EXPECT(EINVAL, number, good, core.max_recv_sge, UINT32_MAX);
	EXPECT(EOPNOTSUPP, number, good, core.qp_type, IBV_QPT_RAW_PACKET);
	EXPECT(EINVAL, number, good, core.qp_type, 0);
	CHECK(command(rig, number, &good, sizeof(good) - 8) == EINVAL);

	/* The card writes to a queue that takes inline data. */
	good.own.inl_recv_sz = 64;
	EXPECT(0, number, good, own.inl_recv_sz, 128);
	EXPECT(EFAULT, number, good, own.buf_addr, new_buffer(PROT_READ));
}

static void create_cq(struct rig *rig)
{
	const uint32_t number = IB_USER_VERBS_CMD_CREATE_CQ;
	struct {
		struct ib_uverbs_create_cq core;
		struct mlx4_ib_create_cq own;
	} good = {
		.core = { .cqe = 7, .comp_channel = -1 },
		.own = { new_buffer(PROT_READ | PROT_WRITE), new_buffer(PROT_READ | PROT_WRITE) },
	};

	EXPECT(0, number, good, core.cqe, 100);
	EXPECT(EINVAL, number, good, core.cqe, 0);
	EXPECT(EINVAL, number, good, core.cqe, rig->device.max_cqe + 1);
	EXPECT(EINVAL, number, good, core.cqe, UINT32_MAX);
	EXPECT(EINVAL, number, good, core.comp_vector, rig->context->num_comp_vectors);
	EXPECT(EINVAL, number, good, own.buf_addr, good.own.buf_addr + 32);
	EXPECT(EFAULT, number, good, own.buf_addr, UNMAPPED);
	EXPECT(EFAULT, number, good, own.buf_addr, new_buffer(PROT_READ));
	EXPECT(EINVAL, number, good, own.db_addr, good.own.db_addr + PAGE - 4);
	CHECK(command(rig, number, &good, sizeof(good) - 8) == EINVAL);
}

static void resize_cq(struct rig *rig)
{
	const uint32_t number = IB_USER_VERBS_CMD_RESIZE_CQ;
	struct {
		struct ib_uverbs_resize_cq core;
		struct mlx4_ib_resize_cq own;
	} good = {
		.core = { .cq_handle = rig->cq->handle, .cqe = 200 },
		.own = { new_buffer(PROT_READ | PROT_WRITE) },
	};

	EXPECT(EINVAL, number, good, core.cqe, 0);
	EXPECT(EINVAL, number, good, core.cqe, UINT32_MAX);
	EXPECT(EFAULT, number, good, own.buf_addr, UNMAPPED);
	CHECK(reach(rig, IBV_WR_RDMA_READ, (uintptr_t)rig->page, rig->mr->rkey) == IBV_WC_SUCCESS);
	EXPECT(0, number, good, core.cqe, 300);
}

static void refuse_srq_changes(struct rig *rig)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 7, .max_sge = 1 } };
	struct ibv_srq *srq = ibv_create_srq(rig->pd, &init);

	CHECK(srq);
	CHECK(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = 8 }, IBV_SRQ_LIMIT) == EINVAL);
	CHECK(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = 15 }, IBV_SRQ_MAX_WR) == EINVAL);
}

static void create_srq(struct rig *rig)
{
	const uint32_t number = IB_USER_VERBS_CMD_CREATE_SRQ;
	struct {
		struct ib_uverbs_create_srq core;
		struct mlx4_ib_create_srq own;
	} good = {
		.core = { .pd_handle = rig->pd->handle, .max_wr = 7, .max_sge = 1 },
		.own = { new_buffer(PROT_READ | PROT_WRITE), new_buffer(PROT_READ | PROT_WRITE) },
	};

	EXPECT(0, number, good, core.max_sge, 3);
	EXPECT(EINVAL, number, good, core.max_wr, rig->device.max_srq_wr + 1);
	EXPECT(EINVAL, number, good, core.max_wr, UINT32_MAX);
	EXPECT(EINVAL, number, good, core.max_sge, rig->device.max_srq_sge + 1);
	EXPECT(EFAULT, number, good, own.buf_addr, UNMAPPED);
	EXPECT(EINVAL, number, good, own.db_addr, good.own.db_addr + 1);
	refuse_srq_changes(rig);
}

/* An InfiniHost finds a queue by a key, and a mem-free one its records by their indices. */

#define FREE_RECORD	(20 * PAGE / 8)

static bool has_records(const struct rig *rig)
{
	return rig->device.vendor_part_id != TAVOR && rig->device.vendor_part_id != ARBEL_AS_TAVOR;
}

/* The kernel already knows the page that @good names. A Tavor ignores all of this. */
#define EXPECT_RECORD_CHECKED(number, good, index, page) do {			\
	int refusal = has_records(rig) ? EINVAL : 0;				\
										\
	EXPECT(refusal, number, good, own.index, UINT32_MAX);			\
	EXPECT(refusal, number, good, own.index, 1 << 15);			\
	EXPECT(refusal, number, good, own.page, (good).own.page + 8);		\
	EXPECT(refusal, number, good, own.page, (good).own.page + PAGE);		\
} while (0)

static uint32_t queue_key(struct ibv_pd *pd)
{
	struct ibv_mr *mr = ibv_reg_mr_iova(pd, map_memory(BUFFER_SIZE, PROT_READ | PROT_WRITE),
					    BUFFER_SIZE, 0, IBV_ACCESS_LOCAL_WRITE);

	CHECK(mr);
	return mr->lkey;
}

static void infinihost_qp(struct rig *rig)
{
	const uint32_t number = IB_USER_VERBS_CMD_CREATE_QP;
	const uint64_t records = new_buffer(PROT_READ | PROT_WRITE);
	struct {
		struct ib_uverbs_create_qp core;
		struct mthca_create_qp own;
	} good = {
		.core = { .pd_handle = rig->pd->handle, .send_cq_handle = rig->cq->handle,
			  .recv_cq_handle = rig->cq->handle, .max_send_wr = 4, .max_recv_wr = 4,
			  .max_recv_sge = 1, .qp_type = IBV_QPT_UD },
		.own = { .lkey = queue_key(rig->pd), .sq_db_page = records,
			 .rq_db_page = records, .sq_db_index = FREE_RECORD,
			 .rq_db_index = FREE_RECORD + 1 },
	};

	EXPECT(has_records(rig) ? EFAULT : 0, number, good, own.sq_db_page, UNMAPPED);
	EXPECT(0, number, good, core.max_send_sge, rig->device.max_sge);
	EXPECT(EINVAL, number, good, core.max_send_sge, rig->device.max_sge + 1);
	EXPECT(EINVAL, number, good, core.max_recv_sge, UINT32_MAX);
	EXPECT(0, number, good, core.max_send_wr, rig->device.max_qp_wr);
	EXPECT(EINVAL, number, good, core.max_send_wr, rig->device.max_qp_wr + 1);
	EXPECT(EINVAL, number, good, core.max_recv_wr, UINT32_MAX);
	EXPECT(EINVAL, number, good, core.max_inline_data, 1024);
	EXPECT(EINVAL, number, good, core.max_inline_data, UINT32_MAX);
	EXPECT(EOPNOTSUPP, number, good, core.qp_type, IBV_QPT_RAW_PACKET);
	EXPECT_RECORD_CHECKED(number, good, sq_db_index, sq_db_page);
	EXPECT_RECORD_CHECKED(number, good, rq_db_index, rq_db_page);
	CHECK(command(rig, number, &good, sizeof(good) - 8) == EINVAL);
}

/* Returns the card's number for a new PD, which only the kernel's answer has. */
static uint32_t raw_pd(struct rig *rig, uint32_t *handle)
{
	struct ib_uverbs_alloc_pd request = {};

	CHECK(!command(rig, IB_USER_VERBS_CMD_ALLOC_PD, &request, sizeof(request)));
	*handle = response[0];
	return response[1];
}

static int free_raw_pd(struct rig *rig, uint32_t handle)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_dealloc_pd body;
	} message = { { IB_USER_VERBS_CMD_DEALLOC_PD, sizeof(message) / 4, 0 }, { handle } };

	return write(rig->context->cmd_fd, &message, sizeof(message)) < 0 ? errno : 0;
}

struct cq_request {
	struct ib_uverbs_create_cq core;
	struct mthca_create_cq own;
};

static struct cq_request new_cq_request(void)
{
	const uint64_t records = new_buffer(PROT_READ | PROT_WRITE);

	return (struct cq_request){
		.core = { .cqe = 7, .comp_channel = -1 },
		.own = { .arm_db_page = records, .set_db_page = records,
			 .arm_db_index = FREE_RECORD, .set_db_index = FREE_RECORD + 1 },
	};
}

/* The card writes completions with the rights of the PD that the process names by number. */
static void infinihost_cq(struct rig *rig)
{
	const uint32_t number = IB_USER_VERBS_CMD_CREATE_CQ;
	struct ibv_pd pd = { .context = rig->context };
	struct cq_request good = new_cq_request();
	uint32_t handle, freed;
	struct rig other;

	rig_open(&other);
	good.own.pdn = raw_pd(rig, &pd.handle);
	good.own.lkey = queue_key(&pd);
	EXPECT(0, number, good, core.cqe, 100);
	EXPECT(EINVAL, number, good, core.cqe, 0);
	EXPECT(EINVAL, number, good, core.cqe, rig->device.max_cqe + 1);
	EXPECT(EINVAL, number, good, own.pdn, raw_pd(&other, &handle));
	EXPECT(EINVAL, number, good, own.pdn, UINT32_MAX);
	freed = raw_pd(rig, &handle);
	CHECK(!free_raw_pd(rig, handle));
	EXPECT(EINVAL, number, good, own.pdn, freed);
	EXPECT_RECORD_CHECKED(number, good, arm_db_index, arm_db_page);
	EXPECT_RECORD_CHECKED(number, good, set_db_index, set_db_page);
	CHECK(command(rig, number, &good, sizeof(good) - 8) == EINVAL);
}

/* The number of a PD that is freed must not pass to another process while a CQ has it. */
static void infinihost_pd(struct rig *rig)
{
	struct cq_request request = new_cq_request();
	uint32_t handle;

	request.own.pdn = raw_pd(rig, &handle);
	CHECK(!command(rig, IB_USER_VERBS_CMD_CREATE_CQ, &request, sizeof(request)));
	CHECK(!free_raw_pd(rig, handle));
	for (int i = 0; i < rig->device.max_pd; i++) {
		CHECK(raw_pd(rig, &handle) != request.own.pdn);
		CHECK(!free_raw_pd(rig, handle));
	}
}

static void infinihost_srq(struct rig *rig)
{
	const uint32_t number = IB_USER_VERBS_CMD_CREATE_SRQ;
	struct {
		struct ib_uverbs_create_srq core;
		struct mthca_create_srq own;
	} good = {
		.core = { .pd_handle = rig->pd->handle, .max_wr = 7, .max_sge = 1 },
		.own = { queue_key(rig->pd), FREE_RECORD, new_buffer(PROT_READ | PROT_WRITE) },
	};

	EXPECT(0, number, good, core.max_sge, rig->device.max_srq_sge);
	EXPECT(EINVAL, number, good, core.max_sge, rig->device.max_srq_sge + 1);
	EXPECT(EINVAL, number, good, core.max_wr, rig->device.max_srq_wr + 1);
	EXPECT(EINVAL, number, good, core.max_wr, UINT32_MAX);
	EXPECT_RECORD_CHECKED(number, good, db_index, db_page);
	refuse_srq_changes(rig);
}

#define EXPECT_REFUSED(qp, good, mask, field, value) do {	\
	struct ibv_qp_attr changed = good;			\
								\
	changed.field = (value);				\
	CHECK(ibv_modify_qp(qp, &changed, mask) == EINVAL);	\
} while (0)

static void modify_qp(struct rig *rig)
{
	struct ibv_qp *qp = qp_create(rig, IBV_QPT_RC, NULL);
	struct ibv_qp_attr good = rc_attr(rig, IBV_QPS_RTR, qp->qp_num);

	good.ah_attr.is_global = 1;
	EXPECT_REFUSED(qp, good, RC_TO_RTR, qp_state, IBV_QPS_RTS);
	EXPECT_REFUSED(qp, good, RC_TO_RTR | IBV_QP_QKEY, qkey, 1);
	EXPECT_REFUSED(qp, good, RC_TO_RTR | IBV_QP_PKEY_INDEX, pkey_index, rig->device.max_pkeys);
	EXPECT_REFUSED(qp, good, RC_TO_RTR, path_mtu, 0);
	EXPECT_REFUSED(qp, good, RC_TO_RTR, path_mtu,
		       is_connectx(rig) ? IBV_MTU_4096 + 1 : IBV_MTU_4096);
	EXPECT_REFUSED(qp, good, RC_TO_RTR, dest_qp_num, 1 << 24);
	EXPECT_REFUSED(qp, good, RC_TO_RTR, min_rnr_timer, 32);
	EXPECT_REFUSED(qp, good, RC_TO_RTR, max_dest_rd_atomic, rig->device.max_qp_rd_atom + 1);
	EXPECT_REFUSED(qp, good, RC_TO_RTR, ah_attr.sl, 16);
	EXPECT_REFUSED(qp, good, RC_TO_RTR, ah_attr.port_num, 3);
	EXPECT_REFUSED(qp, good, RC_TO_RTR, ah_attr.grh.flow_label, 1 << 20);
	CHECK(!ibv_modify_qp(qp, &good, RC_TO_RTR));

	good.qp_state = IBV_QPS_RTS;
	EXPECT_REFUSED(qp, good, RC_TO_RTS, timeout, 32);
	EXPECT_REFUSED(qp, good, RC_TO_RTS, retry_cnt, 8);
	EXPECT_REFUSED(qp, good, RC_TO_RTS, rnr_retry, 8);
	EXPECT_REFUSED(qp, good, RC_TO_RTS, max_rd_atomic, rig->device.max_qp_init_rd_atom + 1);
	EXPECT_REFUSED(qp, good, RC_TO_RTS | IBV_QP_PATH_MIG_STATE, path_mig_state, 3);
	CHECK(!ibv_modify_qp(qp, &good, RC_TO_RTS));
}

/* NOLINTEND(*-gnu-variable-sized-type-not-at-end, *.EnumCastOutOfRange) */

static void register_memory(struct rig *rig)
{
	char *fixed = map_memory(PAGE, PROT_READ);

	CHECK(!ibv_reg_mr(rig->pd, (void *)UNMAPPED, PAGE, 0) && errno == EFAULT);
	CHECK(!ibv_reg_mr(rig->pd, rig->page, 0, 0) && errno == EINVAL);
	CHECK(!ibv_reg_mr(rig->pd, rig->page, SIZE_MAX, 0) && errno == EINVAL);
	CHECK(!ibv_reg_mr_iova(rig->pd, rig->page, PAGE, 8, 0) && errno == EINVAL);
	CHECK(!ibv_reg_mr(rig->pd, fixed, PAGE, IBV_ACCESS_LOCAL_WRITE) && errno == EFAULT);
}

/* A re-registration that fails leaves the region as it was. */
static void reregister(struct rig *rig)
{
	char *fixed = map_memory(PAGE, PROT_READ);
	struct ibv_mr *mr;

	CHECK(mr = ibv_reg_mr(rig->pd, fixed, PAGE, IBV_ACCESS_REMOTE_READ));
	CHECK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_RIGHTS));
	CHECK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, (void *)UNMAPPED, PAGE, 0));
	CHECK(reach(rig, IBV_WR_RDMA_READ, (uintptr_t)fixed, mr->rkey) == IBV_WC_SUCCESS);
	CHECK(reach(rig, IBV_WR_RDMA_WRITE, (uintptr_t)fixed, mr->rkey) == IBV_WC_REM_ACCESS_ERR);
}

static bool maps(struct rig *rig, size_t pages, off_t page, int sharing)
{
	return mmap(NULL, pages * PAGE, PROT_WRITE, sharing, rig->context->cmd_fd, page * PAGE) !=
	       MAP_FAILED;
}

static void map_registers(struct rig *rig)
{
	CHECK(maps(rig, 1, 0, MAP_SHARED) && maps(rig, 1, 1, MAP_SHARED) == is_connectx(rig));
	CHECK(!maps(rig, 2, 0, MAP_SHARED) && errno == EINVAL);
	CHECK(!maps(rig, 1, 0, MAP_PRIVATE) && errno == EINVAL);
	CHECK(!maps(rig, 1, 2, MAP_SHARED) && errno == EINVAL);
	CHECK(!maps(rig, 1, 1 << 20, MAP_SHARED) && errno == EINVAL);
}

static const struct verbs_case cases[] = {
	CASE(create_qp), CASE(create_cq), CASE(resize_cq), CASE(create_srq), CASE(modify_qp),
	CASE(register_memory), CASE(reregister), CASE(map_registers), CASE(infinihost_qp),
	CASE(infinihost_cq), CASE(infinihost_pd), CASE(infinihost_srq),
};

int main(int argc, char **argv)
{
	return run_case(argc, argv, cases, COUNT(cases));
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The InfiniHost cards, which have two behaviours. In Tavor mode the tables are
 * in the card's own memory and every queue is driven by doorbells. A mem-free
 * card keeps its tables in ICM, and reads counters from doorbell records.
 *
 * Either reaches its queues through memory keys, and a WQE is described by the
 * one before it.
 */
#ifndef IBEMU_INFINIHOST_H
#define IBEMU_INFINIHOST_H

#include "mlx/qp.h"
#include "mlx/wqe.h"

#define IH_UARS 2048U
#define IH_VECTORS 32
#define IH_EQS 64
#define IH_LOG_PDS 17
#define IH_LOG_RESERVED_QPS 10
#define IH_LOG_CQ_ENTRIES 17
#define IH_LOG_READS 7
#define IH_PKEYS 64
#define IH_GUIDS 32
#define IH_LANES_CODE 4		/* eight data lanes, as PortInfo says it */

#define IH_MPT_SIZE 64
#define IH_MTT_SIZE 8
#define IH_RDB_SIZE 32
#define IH_PROFILE_SIZE 0x200

/* Tavor mode */
#define IH_MEMORY_SIZE (128U << 20)
#define IH_FIRMWARE_SIZE (6U << 20)	/* at the end of the card's memory */
#define IH_TAVOR_LOG_QUEUE_ENTRIES 16

/* Mem-free */
#define IH_LOG_QUEUE_ENTRIES 14
#define IH_MAX_RECEIVE_WQE 496
#define IH_EQ_ARM 0x401c8		/* in BAR 0, like the next */
#define IH_EQ_SET_CONSUMED 0x72000

/* The sizes of the entries in context memory. */
enum {
	IH_QPC_SIZE = 256,
	IH_EQPC_SIZE = 32,
	IH_SRQC_SIZE = 32,
	IH_CQC_SIZE = 64,
	IH_EQC_SIZE = 64,
	IH_UAR_SCRATCH_SIZE = 32,
};

#define MPT_START 0x10
#define MPT_LENGTH 0x18
#define MPT_MTT 0x2c
#define MPT_SOFTWARE_OWNS 0xf

enum {
	MPT_STATUS = FIELD(0x00, 31, 28),
	MPT_ACCESS = FIELD(0x00, 14, 10),	/* the bits of enum access */
	MPT_PHYSICAL = FLAG(0x00, 9),
	MPT_IS_REGION = FLAG(0x00, 8),
	MPT_LOG_PAGES = FIELD(0x04, 4, 0),	/* of 4 KiB, in one of the region's */
	MPT_KEY = WORD(0x08),
	MPT_PD = FIELD(0x0c, 23, 0),
};

/* The first segment of a WQE describes the next. */
enum {
	NEXT_ADDRESS = FIELD(0x00, 31, 6),
	NEXT_OPCODE = FIELD(0x00, 4, 0),
	NEXT_HAS_DOORBELL = FLAG(0x04, 7),
	NEXT_FENCE = FLAG(0x04, 6),
	NEXT_UNITS = FIELD(0x04, 5, 0),
};

#define WQE_ALIGNMENT 64

/* Memory that a queue reaches through a key. */
struct ih_buffer {
	u32 key;
	u32 pd;
	u64 start;
	bool privileged;	/* the kernel's */
};

/* Of CQEs or EQEs. */
struct ih_ring {
	struct ih_buffer buffer;
	u32 entries;
};

enum ih_record_type {
	RECORD_CQ_CONSUMED = 1,
	RECORD_CQ_ARM,
	RECORD_SQ,
	RECORD_RQ,
	RECORD_SRQ,
};

/* A doorbell record, whose page of ICM is held. A card in Tavor mode has none. */
struct ih_record {
	bool held;
	u64 address;
};

struct ih_eq {
	struct mlx_eq eq;
	struct ih_ring ring;
	u32 uar;		/* Tavor mode only */
};

struct ih_cq {
	struct mlx_cq cq;
	struct ih_ring ring;
	struct ih_record consumed_record;
	struct ih_record arm_record;
	/* Tavor mode only */
	u32 consumed;
	bool awaits_event;	/* armed, or fired and not yet disarmed */
};

/* Where a WQE is and what it holds. */
struct ih_descriptor {
	u32 address;
	u8 opcode;
	u8 units;
	bool fence;
	bool has_doorbell;	/* it is the first that a doorbell announced */
};

/* A ring, on a mem-free card. In Tavor mode the card knows only an SRQ's stride. */
struct ih_shape {
	u32 first;
	u32 entries;
	u32 stride;
};

struct ih_receive_queue {
	struct ih_buffer buffer;
	struct ih_shape shape;
	struct ih_descriptor next;
	struct ih_record record;
	u16 consumed;
	u32 waiting;		/* Tavor mode only */
};

/* The engine may read again all that is in flight, and has fetched one more. */
#define IH_DESCRIPTORS (2 * QP_MAX_IN_FLIGHT)

/* WQEs are numbered in the order of posting. */
struct ih_send_queue {
	struct ih_buffer buffer;
	struct ih_shape shape;
	struct ih_record record;
	struct ih_descriptor descriptors[IH_DESCRIPTORS];
	u32 fetched_end;	/* the first never yet read */
	bool knows_next;	/* it is posted, and has its descriptor */
	/* Links with NEXT_HAS_DOORBELL that may be followed after that one. */
	u32 credits;
	u16 announced;		/* mem-free: the count of WQEs that doorbells have named */
	u32 covered;		/* Tavor mode: flushes that an error CQE has stood for */
};

struct ih_srq {
	struct mlx_srq srq;
	struct ih_receive_queue queue;
	u32 uar;
};

struct ih_qp {
	struct mlx_qp qp;
	struct ih_send_queue send;
	struct ih_receive_queue receive;
};

struct infinihost {
	struct mlx_card card;
	bool mem_free;
	u64 *receive_doorbells;

	/* The rest has a meaning from INIT_HCA to CLOSE_HCA. */
	u64 mpt_base;
	u64 mtt_start;		/* beyond the firmware's own */
	u64 mtt_end;
	u64 rdb_base;
	u64 records_base;
	u32 records_size;	/* of one UAR */
	bool keys_repeat_bit;	/* the InfiniHost III Lx's key optimisation */
	u64 event_causes;	/* Tavor mode: the EQs that have raised INTx */
	/* Only the kernel can make a physical region, so a domain with one is the kernel's. */
	u32 physical_regions[BIT(IH_LOG_PDS)];
};

static inline struct infinihost *ih_of(struct mlx_card *card)
{
	return container_of(card, struct infinihost, card);
}

static inline struct infinihost *ih_of_command(const struct mlx_command *command)
{
	return ih_of(mlx_card_of(command));
}

static inline struct ih_qp *ih_qp_of(struct qp *qp)
{
	return container_of(qp, struct ih_qp, qp.qp);
}

static inline struct ih_cq *ih_cq_of(struct mlx_cq *cq)
{
	return container_of(cq, struct ih_cq, cq);
}

static inline struct ih_eq *ih_eq_of(struct mlx_eq *eq)
{
	return container_of(eq, struct ih_eq, eq);
}

static inline struct ih_srq *ih_srq_of(struct mlx_srq *srq)
{
	return container_of(srq, struct ih_srq, srq);
}

#define ih_violation(ih, ...) mlx_violation(&(ih)->card, __VA_ARGS__)

/* firmware.c */
extern const struct hcr_model ih_tavor_firmware;
extern const struct hcr_model ih_mem_free_firmware;

/* capabilities.c */
extern const struct mlx_limits ih_limits[KINDS];
enum mlx_status ih_query_fw(struct mlx_command *command);
enum mlx_status ih_query_ddr(struct mlx_command *command);
enum mlx_status ih_query_dev_lim(struct mlx_command *command);
enum mlx_status ih_query_adapter(struct mlx_command *command);

/* profile.c */
enum mlx_status ih_init_hca(struct mlx_command *command);
enum mlx_status ih_close_hca(struct mlx_command *command);
void ih_close(struct mlx_card *card);

/* key.c: all that the data path reads of the MPT and MTT tables. */
/* An entry in context memory, or NULL if it has none or is the firmware's. */
u8 *ih_mpt_at(struct infinihost *ih, u32 index);
/* NULL after a violation. */
u8 *ih_mtt_at(struct infinihost *ih, u64 address);
/* Whether an entry could hold @stored, which is a key as the MPT keeps it. */
bool ih_key_is_sound(const struct infinihost *ih, u32 stored);
/* The region that @key opens, or NULL. */
struct tpt_line *ih_find_region(struct infinihost *ih, u32 key);
/* Reads the MTT of the region's page @number. False after a violation. */
bool ih_find_page(struct infinihost *ih, struct tpt_line *region, u64 number, u64 *mtt);

/* region.c */
enum mlx_status ih_sw2hw_mpt(struct mlx_command *command);
enum mlx_status ih_hw2sw_mpt(struct mlx_command *command);
enum mlx_status ih_write_mtt(struct mlx_command *command);
/* Disowns the entries in a range of context memory that software has taken back in place. */
void ih_reap_regions(struct infinihost *ih, u64 address, u64 length);
bool ih_is_kernel_pd(const struct infinihost *ih, u32 pd);
/* As adapter_ops.translate, for a user in protection domain @pd. */
void *ih_reach(struct infinihost *ih, u32 pd, u32 key, u64 address, u32 *length,
	       enum access access);
void *ih_translate(struct qp *qp, u32 key, u64 address, u32 *length, enum access access);

/* buffer.c */
struct ih_buffer ih_make_buffer(struct infinihost *ih, u32 pd, u32 key, u64 start);
/* These report what is out of reach of the kernel's queues. */
bool ih_buffer_read(struct infinihost *ih, const struct ih_buffer *buffer, u64 offset, u8 *data,
		    u32 length);
enum mlx_status ih_check_ring(struct mlx_command *command, const struct ih_ring *ring);
bool ih_ring_publish(struct infinihost *ih, const struct ih_ring *ring, u32 index, const u8 *entry);
struct ih_descriptor ih_read_link(const u8 *wqe);
/* Where a ring has the entry that @counter names. */
u32 ih_slot_address(const struct ih_shape *shape, u32 counter);

/* record.c */
struct ih_record_owner {
	u32 uar;
	u32 number;
	bool privileged;
};

enum mlx_status ih_hold_record(struct mlx_command *command, struct ih_record_owner owner,
			       enum ih_record_type type, u32 index, struct ih_record *record);
void ih_release_record(struct infinihost *ih, struct ih_record *record);
/* Word 0 is the counter. */
u32 ih_read_record(struct infinihost *ih, const struct ih_record *record, unsigned int word);
void ih_release(enum mlx_kind kind, void *object);

/* eq.c */
enum mlx_status ih_sw2hw_eq(struct mlx_command *command);
bool ih_publish_event(struct mlx_eq *eq, const u8 *entry);
void ih_interrupt(struct mlx_eq *eq);
void ih_eq_doorbell(struct infinihost *ih, u32 page, u32 request, u32 parameter);
/* Mem-free: the two registers. */
void ih_arm_eqs(struct infinihost *ih, u64 mask);
void ih_set_eq_consumed(struct infinihost *ih, u32 number, u32 consumed);

/* cq.c */
enum mlx_status ih_sw2hw_cq(struct mlx_command *command);
enum mlx_status ih_resize_cq(struct mlx_command *command);
void ih_cq_doorbell(struct infinihost *ih, u32 page, u32 request, u32 parameter);
void ih_cq_disarm(struct infinihost *ih, u32 number);
/* False if the entry is lost, and the QP must fail. */
bool ih_cq_push(struct ih_cq *cq, const u8 *entry, bool solicited);

/* completion.c */
void ih_complete(struct qp *engine_qp, const struct completion *completion);

/* qp.c */
extern const struct mlx_qp_format ih_qp_format;
enum mlx_status ih_conf_special_qp(struct mlx_command *command);
/* Applies what the context says of sends: which are signaled, and which allowed. */
void ih_apply_send_policy(const struct ih_qp *qp, struct send_request *request);

/* send.c */
void ih_send_doorbell(struct infinihost *ih, u32 page, u32 high, u32 low);
bool ih_fetch_send(struct qp *engine_qp, struct send_request *request);
enum status ih_run_local(struct qp *engine_qp, const struct send_request *request);
/* Tavor mode: gives up the WQEs after @index, and returns how many doorbells announced them. */
u32 ih_abandon_sends(struct ih_send_queue *queue, u32 index);

/* receive.c */
enum mlx_status ih_sw2hw_srq(struct mlx_command *command);
enum mlx_status ih_hw2sw_srq(struct mlx_command *command);
enum mlx_status ih_query_srq(struct mlx_command *command);
enum mlx_status ih_arm_srq(struct mlx_command *command);
void ih_receive_doorbell(struct infinihost *ih, u32 page, u32 high, u32 low);
bool ih_fetch_receive(struct qp *engine_qp, struct receive_request *request);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A two-port ConnectX (MT26428) or ConnectX-3 (MT4099) with InfiniBand ports.
 *
 * Queues, doorbell records, regions, translations and multicast groups are read
 * from guest memory at each use.
 */
#ifndef IBEMU_CONNECTX_H
#define IBEMU_CONNECTX_H

#include "mlx/qp.h"
#include "mlx/wqe.h"

#define CX_PORTS 2
#define CX_VECTORS 128

/* BAR 2 holds the UAR pages, then one BlueFlame page for each. */
#define CX_UARS 1024U
#define CX_EQ_UARS 128		/* the first pages hold four EQ doorbells each */
#define CX_LOG_BLUEFLAME_SIZE 9

/* Limits, which QUERY_DEV_CAP reports and the commands enforce. */
#define CX_LOG_QUEUE_ENTRIES 14
#define CX_LOG_CQ_ENTRIES 22
#define CX_LOG_READS 7
#define CX_LOG_MESSAGE_SIZE 30
#define CX_LOG_LSO_SIZE 17
#define CX_MAX_RECEIVE_WQE 512
#define CX_RESERVED_LKEY 0x8000

#define CX_MPT_SIZE 64
#define CX_MTT_SIZE 8
#define CX_QP_CONTEXT_SIZE 0xf8
#define CX_PROFILE_SIZE 0x200
#define CX_DIAGNOSTICS_SIZE 0x200

extern const struct mlx_limits cx_limits[KINDS];

/* The tables in ICM. An object has an entry in each table of its kind. */
enum cx_area_id {
	AREA_QPC,
	AREA_AUXC,
	AREA_ALTC,
	AREA_RDMARC,
	AREA_SRQC,
	AREA_CQC,
	AREA_EQC,
	AREA_DMPT,
	AREA_MTT,
	AREA_QP_CMPT,
	AREA_SRQ_CMPT,
	AREA_CQ_CMPT,
	AREA_EQ_CMPT,
	AREAS
};

/* What INIT_HCA settles. */
struct cx_profile {
	u64 mpt_base;
	u64 mtt_base;
	u8 log_responder_resources;
	u32 cqe_size;		/* a large entry has the usual one as its second half */
	u32 eqe_size;
	u8 mailbox[CX_PROFILE_SIZE];
};

/* Memory that a queue reaches through translation entries. */
struct cx_buffer {
	u64 mtt;		/* offset of the first entry in its table */
	u8 page_shift;
	u32 start;		/* offset in the first page */
	struct tpt_line *line;	/* if it is a region's, whose pages the card caches */
};

struct cx_ring {
	struct cx_buffer buffer;
	u32 entries;		/* a power of two, like the stride */
	u32 stride;
};

struct cx_eq {
	struct mlx_eq mlx;
	struct cx_ring ring;
};

struct cx_cq {
	struct mlx_cq mlx;
	struct cx_ring ring;
	u64 record;
};

struct cx_receive_queue {
	struct cx_ring ring;
	u64 record;
	u16 consumed;
};

struct cx_srq {
	struct mlx_srq mlx;
	struct cx_receive_queue queue;
	u16 head;
};

/* Only the kernel's QPs may register memory, and that is how the model knows them. */
struct cx_qp {
	struct mlx_qp mlx;
	struct connectx *card;
	bool reserved_lkey;
	bool check_stamps;
	struct cx_ring send_ring;
	struct cx_receive_queue receive_queue;
	u32 fetched_end;	/* the first send entry never yet read */
	u32 doorbell_end;	/* the doorbells so far announce at least these entries */
};

struct connectx {
	struct mlx_card mlx;
	/* Large entries, port-management events and the two later ways of steering */
	bool third_generation;
	bool owned;
	bool semaphore;
	u64 *fast_registrations;
	u64 *invalidations;

	/* The rest has a meaning from INIT_HCA to CLOSE_HCA. */
	struct cx_profile profile;
	LIST_HEAD(, cx_rule) rules;
	u64 rules_made;
	u32 rule_count;
	u8 diagnostics[CX_DIAGNOSTICS_SIZE];
};

static inline struct connectx *cx_of(struct mlx_card *card)
{
	return container_of(card, struct connectx, mlx);
}

static inline struct connectx *card_of(const struct mlx_command *command)
{
	return cx_of(mlx_card_of(command));
}

static inline struct cx_qp *cx_qp_of(struct qp *qp)
{
	return container_of(qp, struct cx_qp, mlx.qp);
}

#define cx_violation(card, ...) mlx_violation(&(card)->mlx, __VA_ARGS__)

/* firmware.c */
extern const struct hcr_model cx_firmware;

/* capabilities.c */
enum mlx_status cx_query_fw(struct mlx_command *command);
enum mlx_status cx_query_dev_cap(struct mlx_command *command);

/* profile.c */
extern const u32 cx_entry_sizes[AREAS];
enum mlx_status cx_init_hca(struct mlx_command *command);
enum mlx_status cx_query_hca(struct mlx_command *command);
enum mlx_status cx_close_hca(struct mlx_command *command);
void cx_close(struct mlx_card *common);

/* port.c */
enum mlx_status cx_query_port(struct mlx_command *command);
enum mlx_status cx_query_port_guid(struct mlx_command *command);
enum mlx_status cx_set_port(struct mlx_command *command);
enum mlx_status cx_init_port(struct mlx_command *command);
enum mlx_status cx_set_node(struct mlx_command *command);
enum mlx_status cx_mad_ifc(struct mlx_command *command);

/* changes.c */
/* Raises the events for what the Set in @request has done to a port. */
void cx_report_changes(struct connectx *card, const struct port *port,
		       const struct port_settings *before, const u8 *request);

/* steering.c */
enum mlx_status cx_attach_rule(struct mlx_command *command);
enum mlx_status cx_detach_rule(struct mlx_command *command);
void cx_forget_rules(struct connectx *card);
unsigned int cx_find_members(struct adapter *adapter, unsigned int port, const u8 *mgid,
			     struct multicast_member *members);

/* diagnostics.c */
enum mlx_status cx_diag_rprt(struct mlx_command *command);
void cx_count_error(struct connectx *card, const struct completion *completion);
void cx_count_event(struct mlx_card *common, enum mlx_event event);

/* ring.c */
/* The translation entry at @offset in its table; NULL after a violation. */
u8 *cx_mtt_at(struct connectx *card, u64 offset);
/* @length bytes within one 4 KiB page; NULL after a violation. */
u8 *cx_buffer_at(struct connectx *card, const struct cx_buffer *buffer, u64 offset, u32 length,
		 bool writing);
/* Decodes the eight bytes with which every queue context names its pages. */
struct cx_buffer cx_read_buffer(const u8 *description);
u8 *cx_ring_at(struct connectx *card, const struct cx_ring *ring, u32 index, bool writing);
bool cx_ring_is_mapped(struct connectx *card, const struct cx_ring *ring);
/* For CQs and EQs: marks the lap that begins at @index as not yet written. */
bool cx_ring_take(struct connectx *card, const struct cx_ring *ring, u32 index);
bool cx_ring_publish(struct connectx *card, const struct cx_ring *ring, u32 index, const u8 *entry);
enum mlx_status cx_check_record(struct mlx_command *command, u64 address, u32 size);
bool cx_read_record(struct connectx *card, u64 address, u32 *value);

/* region.c */
enum mlx_status cx_sw2hw_mpt(struct mlx_command *command);
enum mlx_status cx_hw2sw_mpt(struct mlx_command *command);
void *cx_translate(struct qp *qp, u32 key, u64 address, u32 *length, enum access access);
bool cx_invalidate_remotely(struct qp *qp, u32 key);
enum status cx_invalidate_locally(struct cx_qp *qp, const u8 *segment);
enum status cx_fast_register(struct cx_qp *qp, const u8 *segment);

/* eq.c */
enum mlx_status cx_sw2hw_eq(struct mlx_command *command);
bool cx_publish_event(struct mlx_eq *eq, const u8 *entry);
void cx_interrupt(struct mlx_eq *eq);
void cx_eq_doorbell(struct connectx *card, u32 number, u32 value);

/* cq.c */
enum mlx_status cx_sw2hw_cq(struct mlx_command *command);
enum mlx_status cx_modify_cq(struct mlx_command *command);
void cx_cq_arm(struct cx_cq *cq, u32 request, u32 consumed, bool privileged);
/* False if the entry is lost, and the QP must fail. */
bool cx_cq_push(struct cx_cq *cq, const u8 *entry, bool solicited, bool privileged);

/* completion.c */
void cx_complete(struct qp *engine_qp, const struct completion *completion);

/* receive.c */
enum mlx_status cx_sw2hw_srq(struct mlx_command *command);
enum mlx_status cx_hw2sw_srq(struct mlx_command *command);
enum mlx_status cx_query_srq(struct mlx_command *command);
enum mlx_status cx_arm_srq(struct mlx_command *command);
bool cx_fetch_receive(struct qp *engine_qp, struct receive_request *request);

/* qp.c */
extern const struct mlx_qp_format cx_qp_format;
enum mlx_status cx_conf_special_qp(struct mlx_command *command);

/* send.c */
enum mlx_status cx_check_send_ring(struct mlx_command *command, struct cx_qp *qp);
void cx_send_doorbell(struct cx_qp *qp);
bool cx_fetch_send(struct qp *engine_qp, struct send_request *request);

/* wqe.c */
/* @wqe holds at least a control segment, whatever @size says. */
void cx_decode_wqe(const struct cx_qp *qp, const u8 *wqe, u32 size, struct send_request *request);
enum status cx_run_local(struct qp *engine_qp, const struct send_request *request);

/* doorbell.c */
void cx_uar_write(struct mlx_card *common, u32 page, u32 offset, u32 value);

#endif

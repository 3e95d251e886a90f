/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A Mellanox card of either family: its objects, and the commands and state
 * machines that InfiniHost and ConnectX have in common. A model embeds each of
 * these structures at the start of its own, and describes itself in a
 * struct mlx_family.
 *
 * The contexts of QPs, CQs, SRQs and EQs are kept here. Their place in context
 * memory must stay mapped while the card owns them.
 */
#ifndef IBEMU_MLX_CARD_H
#define IBEMU_MLX_CARD_H

#include "core/model.h"
#include "mlx/multicast.h"
#include "mlx/tpt.h"
#include "transport/qp.h"

#define MLX_REGISTER_BAR 0
#define MLX_UAR_BAR 2
#define MLX_UAR_SIZE 4096U
#define MLX_MAX_UARS 2048
#define MLX_MAX_AREAS 16
#define MLX_RESERVED_PDS 4
#define MLX_INDEX_MASK 0xffffffU	/* of object numbers and ring counters */
#define MLX_ENTRY_SIZE 32		/* of a CQE or EQE */
#define MLX_CONTEXT_SIZE 0x40		/* of all but a QP */
#define MLX_QP_CONTEXT_SIZE 0x100
#define MLX_QP_MAILBOX_CONTEXT 8
#define MLX_INIT_GROUPS 0xc0		/* where INIT_HCA describes the multicast table */

/* Registers in BAR 0. */
#define MLX_COMMAND_REGISTER 0x80680
#define MLX_RESET 0xf0010
#define MLX_CLEAR_INTERRUPT 0xf00d8
#define MLX_CATASTROPHE_BUFFER 0x1f020
#define MLX_CATASTROPHE_WORDS 16
#define MLX_INTA_PIN 0x1f

enum mlx_kind {
	KIND_QP,
	KIND_SRQ,
	KIND_CQ,
	KIND_EQ,
	KIND_MPT,
	KIND_MTT,
	KINDS
};

extern const char *const mlx_kind_names[KINDS];

struct mlx_limits {
	u8 log_reserved;	/* the first ones are the firmware's */
	u8 log_max;
	bool has_high_bits;	/* above the size of the table, which tell successive users apart */
};

/* A table in context memory. An object has an entry in each table of its kind. */
struct mlx_area {
	const char *name;
	enum mlx_kind kind;	/* KINDS if it holds no objects */
	u64 base;
	u64 entry_size;
	u64 entries;
	u64 reserved;		/* the entries that the firmware needs from the start */
};

enum mlx_event {
	EVENT_COMPLETION = 0x00,
	EVENT_ESTABLISHED = 0x02,
	EVENT_SQ_DRAINED = 0x03,
	EVENT_CQ_ERROR = 0x04,
	EVENT_QP_FATAL = 0x05,
	EVENT_PORT_CHANGE = 0x09,
	EVENT_COMMAND = 0x0a,
	EVENT_INVALID_REQUEST = 0x10,
	EVENT_ACCESS_ERROR = 0x11,
	EVENT_LAST_WQE = 0x13,
	EVENT_SRQ_LIMIT = 0x14,
	EVENT_PORT_MANAGEMENT = 0x1d,
	EVENTS = 64
};

struct mlx_eq {
	struct mlx_card *card;
	u32 number;
	u32 capacity;
	u32 produced;
	u32 consumed;
	u32 vector;		/* as the context names it */
	bool armed;
	unsigned int users;
	u8 context[MLX_CONTEXT_SIZE];
};

/* The values are those of a doorbell with a sequence number. */
enum mlx_arming {
	CQ_DISARMED,
	CQ_ARMED_SOLICITED,
	CQ_ARMED,
};

struct mlx_cq {
	struct mlx_card *card;
	u32 number;
	struct mlx_eq *eq;
	u32 uar;
	u32 produced;
	u32 notified_end;	/* @produced at the last event */
	u32 solicited_end;	/* @produced after the last solicited entry */
	enum mlx_arming arming;
	u8 armed_sequence;
	u8 fired_sequence;
	u16 moderation_period;	/* microseconds, or 0 */
	u16 moderation_count;
	u32 held_back;		/* entries that moderation has not yet announced */
	struct timer moderation;
	bool overrun;
	unsigned int users;
	u8 context[MLX_CONTEXT_SIZE];
};

struct mlx_srq {
	struct mlx_card *card;
	u32 number;
	u32 pd;
	u16 limit;
	unsigned int users;
	u8 context[MLX_CONTEXT_SIZE];
};

/* It exists from RST2INIT to 2RST. */
struct mlx_qp {
	struct qp qp;
	struct mlx_card *card;
	u32 number;
	u32 pd;
	u32 uar;
	u32 max_message;
	/* The kernel's: what goes wrong in its queues is a driver's fault, and so a violation. */
	bool privileged;
	struct mlx_cq *send_cq;
	struct mlx_cq *receive_cq;
	struct mlx_srq *srq;
	u8 context[MLX_QP_CONTEXT_SIZE];
};

struct mlx_uar {
	u32 first_half;		/* of a doorbell of two words */
	unsigned int privileged_qps;
};

struct mlx_counters {
	u64 *register_reads;
	u64 *register_writes;
	u64 *send_doorbells;
	u64 *cq_doorbells;
	u64 *eq_doorbells;
	u64 *send_wqes;
	u64 *recv_wqes;
	u64 *cqes;
	u64 *lso_wqes;
	u64 *checksums_inserted;
	u64 *checksums_verified;
};

struct mlx_family {
	size_t size;				/* of the model's structure */
	const struct adapter_ops *adapter;
	const struct hcr_model *firmware;
	const struct mlx_qp_format *qp;
	const struct mlx_limits *limits;	/* by kind */
	u32 first_uar;				/* that a queue may use */
	u32 uars;

	/* Sets up the model's own part of a new card. */
	void (*start)(struct mlx_card *card);
	/* Each takes one aligned word. The first two end in mlx_*_register(). */
	u32 (*read_register)(struct mlx_card *card, u32 offset);
	void (*write_register)(struct mlx_card *card, u32 offset, u32 value);
	void (*write_uar)(struct mlx_card *card, u32 page, u32 offset, u32 value);
	/* Optional: forgets what outlives a reset of the chip, but not one of the machine. */
	void (*power_off)(struct mlx_card *card);
	/* Writes the entry at eq->produced. */
	bool (*publish_event)(struct mlx_eq *eq, const u8 *entry);
	void (*interrupt)(struct mlx_eq *eq);
	/* Optional: an event has happened to an object. */
	void (*count_event)(struct mlx_card *card, enum mlx_event event);
	/* Optional: the model lets go of what it holds for an object that software takes back. */
	void (*release)(enum mlx_kind kind, void *object);
	/* Forgets the model's own part of what INIT_HCA began. It must not touch guest memory. */
	void (*close)(struct mlx_card *card);
};

/* One card of a family. */
struct mlx_product {
	struct card_model model;
	const struct mlx_family *family;
	struct pci_identity pci;
	struct node_identity node;
	unsigned int ports;
	unsigned int ethernet_port;	/* says that it is one, and carries nothing; or 0 */
	struct firmware_version firmware;
	char board_id[16];
};

#define MLX_IDENTITY(id, chip_revision, words)			\
	.pci.vendor = 0x15b3,					\
	.pci.device = (id),					\
	.pci.revision = (chip_revision),			\
	.pci.class = 0x0c0600,					\
	.pci.bars[MLX_REGISTER_BAR] = { 1 << 20, false },	\
	.node.vendor_id = 0x0002c9,				\
	.node.device_id = (id),					\
	.node.revision = (chip_revision),			\
	.node.capabilities = PORT_CAPS_ADAPTER,			\
	.node.description = (words)

struct mlx_card {
	struct adapter adapter;
	struct pci_device pci;
	struct hcr hcr;
	struct icm icm;
	const struct mlx_product *product;
	const struct mlx_family *family;
	struct mlx_counters count;

	/* The rest has a meaning from INIT_HCA to CLOSE_HCA. */
	struct mlx_area areas[MLX_MAX_AREAS];
	unsigned int area_count;
	u32 counts[KINDS];
	bool checks_ud_port;
	struct tpt_cache tpt;
	bool ipoib_checksums;
	bool steers_by_rules;	/* and not by the multicast table */
	struct group_table groups;
	struct table objects[KINDS];
	struct mlx_eq *event_queues[EVENTS];
	u32 special_qps[2];	/* the numbers of port 1's QP0 and QP1, or 0 */
	struct mlx_uar uars[MLX_MAX_UARS];
};

static inline struct mlx_card *mlx_card_of(const struct mlx_command *command)
{
	return container_of(command->hcr, struct mlx_card, hcr);
}

static inline struct mlx_card *mlx_card_of_adapter(struct adapter *adapter)
{
	return container_of(adapter, struct mlx_card, adapter);
}

static inline struct mlx_qp *mlx_qp_of(struct qp *qp)
{
	return container_of(qp, struct mlx_qp, qp);
}

#define mlx_violation(card, ...) violation(&(card)->adapter.node, __VA_ARGS__)

/* card.c */
void mlx_register_product(struct mlx_product *product);
void mlx_card_reset(struct mlx_card *card);
/* The registers that every card has. Any other is a violation. */
u32 mlx_read_register(struct mlx_card *card, u32 offset);
void mlx_write_register(struct mlx_card *card, u32 offset, u32 value);
enum mlx_status mlx_check_uar(struct mlx_command *command, u32 uar);
/* A doorbell counts only in the page that its queue's context names. */
bool mlx_may_ring(struct mlx_card *card, u32 page, u32 own_page, enum mlx_kind kind, u32 number);

/* fault.c */
extern const struct card_fault_ops mlx_fault_ops;

/* firmware.c */
struct mlx_setting {
	u32 field;
	u32 value;
};

/* The commands of every card, and those of a card that runs on host memory. */
extern const struct mlx_command_type mlx_commands[];
extern const struct mlx_command_type mlx_host_memory_commands[];
#define MLX_FIRMWARE_PAGES 385
void mlx_put_settings(u8 *mailbox, const struct mlx_setting *settings, size_t count);
/* The parts of QUERY_FW, QUERY_ADAPTER and the device's limits that are alike. */
void mlx_describe_firmware(struct mlx_command *command);
enum mlx_status mlx_query_adapter(struct mlx_command *command);
void mlx_describe_limits(struct mlx_command *command);

/* layout.c */
/* For INIT_HCA, in this order. Tables lie in the @size bytes at @base. */
enum mlx_status mlx_read_counts(struct mlx_command *command);
void mlx_add_area(struct mlx_card *card, const char *name, enum mlx_kind kind, u64 base,
		  u64 entry_size);
enum mlx_status mlx_add_groups(struct mlx_command *command, u32 offset, u32 buckets);
enum mlx_status mlx_open(struct mlx_command *command, u64 base, u64 size);
/* A table's address in INIT_HCA's mailbox, whose low bits are the logarithm of its size. */
u64 mlx_table_base(const struct mlx_command *command, u32 offset);
enum mlx_status mlx_close_hca(struct mlx_command *command);
/* Drops every object without touching guest memory or the holds on ICM. */
void mlx_forget_objects(struct mlx_card *card);
/* The same for QPs, SRQs and CQs alone. */
void mlx_forget_queues(struct mlx_card *card);

/* object.c */
/* Whether the card could take over this object. Then mlx_adopt() cannot fail. */
enum mlx_status mlx_check_vacant(struct mlx_command *command, enum mlx_kind kind, u32 number);
void mlx_adopt(struct mlx_card *card, enum mlx_kind kind, u32 number, void *object);
void mlx_disown(struct mlx_card *card, enum mlx_kind kind, u32 number);
/* Both return NULL unless the card owns the object; mlx_need() reports that. */
void *mlx_find(struct mlx_card *card, enum mlx_kind kind, u32 number);
void *mlx_need(struct mlx_command *command, enum mlx_kind kind, u32 number);
enum mlx_status mlx_check_unused(struct mlx_command *command, unsigned int users);
enum mlx_status mlx_check_pd(struct mlx_command *command, u32 pd);
/* The output of a HW2SW command, unless its opcode modifier declines it. */
void mlx_return_context(struct mlx_command *command, const u8 *context);

/* port.c */
/* NULL after a violation. */
struct port *mlx_find_port(struct mlx_command *command, u8 number);
/* Both families' commands for setting a port begin alike. */
void mlx_set_port(struct port *port, const u8 *mailbox);
enum mlx_status mlx_close_port(struct mlx_command *command);
enum mlx_status mlx_mad_ifc(struct mlx_command *command);

/* eq.c */
void mlx_eq_adopt(struct mlx_command *command, struct mlx_eq *eq);
/* A miss is no violation: an interrupt handler may ring for a queue that is being taken away. */
struct mlx_eq *mlx_find_eq(struct mlx_card *card, u32 number);
enum mlx_status mlx_hw2sw_eq(struct mlx_command *command);
enum mlx_status mlx_map_eq(struct mlx_command *command);
void mlx_eq_set_consumed(struct mlx_eq *eq, u32 consumed);
void mlx_eq_arm(struct mlx_eq *eq);
/* @eq may be NULL: an event for which the driver has named no queue is dropped. */
void mlx_post_event(struct mlx_eq *eq, enum mlx_event event, u8 *entry);
void mlx_completion_event(struct mlx_cq *cq);
void mlx_cq_error_event(struct mlx_cq *cq, bool overrun);
void mlx_object_event(struct mlx_card *card, enum mlx_event event, u32 number);
void mlx_port_event(struct adapter *adapter, unsigned int port, bool active);
void mlx_command_event(const struct mlx_command *command, enum mlx_status status);

/* cq.c */
extern const u8 mlx_syndromes[];	/* by enum status */
void mlx_cq_adopt(struct mlx_command *command, struct mlx_cq *cq);
enum mlx_status mlx_hw2sw_cq(struct mlx_command *command);
void mlx_cq_free(void *object);
void mlx_cq_arm(struct mlx_cq *cq, enum mlx_arming arming, u32 consumed);
/* The two words of a doorbell with a sequence number. */
void mlx_cq_arm_in_sequence(struct mlx_cq *cq, u32 request, u32 consumed);
/* If there is none, the queue has overrun for good. */
bool mlx_cq_has_room(struct mlx_cq *cq, u32 unpolled, u32 capacity, bool privileged);
/* The entry at cq->produced has been written. */
void mlx_cq_advance(struct mlx_cq *cq, bool solicited);

/* receive.c */
void mlx_srq_adopt(struct mlx_command *command, struct mlx_srq *srq);
/* Finds the command's SRQ and returns its context, with the limit in @limit_field. */
enum mlx_status mlx_query_srq(struct mlx_command *command, u32 limit_field);
enum mlx_status mlx_hw2sw_srq(struct mlx_command *command, u32 limit_field);
enum mlx_status mlx_arm_srq(struct mlx_command *command, struct mlx_srq *srq, u32 entries);
/* An entry has been taken, and @left remain. */
void mlx_srq_taken(struct mlx_srq *srq, u32 left);
/* How many receives wait, by a doorbell record. A count that cannot be true fails the QP. */
u16 mlx_receives_waiting(struct mlx_qp *qp, u16 posted, u16 consumed, u32 entries);
void mlx_read_scatter_list(const u8 *at, const u8 *end, struct sg_list *list);

#endif

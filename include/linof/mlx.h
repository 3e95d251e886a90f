/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What InfiniHost and ConnectX have in common. A driver puts a struct
 * linof_mlx first in its device, and supplies the layouts and doorbells.
 */
#ifndef LINOF_MLX_H
#define LINOF_MLX_H

#include <linof/adapter.h>
#include <linof/mlx_cmd.h>
#include <linof/mlx_profile.h>
#include <linof/mlx_mcast.h>
#include <linof/mlx_memory.h>
#include <linof/mlx_verbs.h>
#include <linux/pci.h>

struct linof_mlx_verbs_ops;

#define LINOF_MLX_UAR_BAR	2
#define LINOF_MLX_REGISTERS_SIZE	SZ_1M

/* An entry of an event queue. */
struct linof_mlx_eqe {
	u8 reserved_00;
	u8 type;
	u8 reserved_02;
	u8 subtype;
	__be32 words[6];
	u8 reserved_1c[3];
	u8 owner;
};

static_assert(sizeof(struct linof_mlx_eqe) == 32);

#define LINOF_MLX_EVENT_COMPLETION	0x00
/* The first word of an event of a QP, CQ or SRQ. */
#define LINOF_MLX_EVENT_NUMBER		GENMASK(23, 0)

/* The driver's poll tells the card of its progress at least this often. */
#define LINOF_MLX_EQ_SLACK		128

#define LINOF_MLX_EQ_CONTEXT_WORDS	16

/**
 * struct linof_mlx_eq - an event queue
 * @card: Its card.
 * @number: The card's number for it.
 * @vector: Its MSI-X vector, or 0.
 * @entries: A power of two.
 * @shift: log2 of their size. A larger one ends with the usual 32 bytes.
 * @consumed: The driver's count of the entries that it has read.
 * @doorbell: The driver's.
 * @mtt: Its pages, for the card.
 * @pages: The same, for the host.
 */
struct linof_mlx_eq {
	struct linof_mlx *card;
	u32 number;
	u32 vector;
	u32 entries;
	u32 shift;
	u32 consumed;
	void __iomem *doorbell;
	struct linof_mlx_mtt mtt;
	void **pages;

	/* private: */
	struct linof_mlx_memory memory;
	int irq;
	char name[40];
	bool seen_waiting;	/* what the watch found at its last look */
	u32 seen_consumed;
} ____cacheline_aligned;

static inline struct linof_mlx_eqe *linof_mlx_eq_entry(const struct linof_mlx_eq *eq, u32 index)
{
	size_t offset = (size_t)(index & (eq->entries - 1)) << eq->shift;

	return eq->pages[offset / PAGE_SIZE] + offset % PAGE_SIZE + BIT(eq->shift) -
	       sizeof(struct linof_mlx_eqe);
}

/* A step on the way from a reset to a registered device. One that fails has undone itself. */
struct linof_mlx_stage {
	int (*enter)(struct linof_mlx *card);
	void (*leave)(struct linof_mlx *card);
};

/**
 * struct linof_mlx_ops - what differs between the families
 * @size: Of the driver's device.
 * @device_name: A pattern such as "mlx4_%d".
 * @stages: In order, up to an empty one. They are left in the opposite order.
 * @has_toggle: The command register has a toggle bit.
 * @has_semaphore: A reset must first take the flash's semaphore.
 * @counts_members: A multicast entry counts its members, and does not mark each.
 * @returns_eq_context: HW2SW_EQ always needs an output mailbox.
 * @mad: See &struct linof_adapter_ops.
 * @set_node_desc: Likewise.
 * @eq_prepare: Readies a new queue for the card, and fills its zeroed context.
 * @eq_release: Optional. Undoes @eq_prepare.
 * @eq_poll: Reads a queue to its end and arms it. Returns whether it held
 *	anything. Called in the queue's interrupt, and once before that exists.
 * @eq_has_event: Whether the entry at @index is there to be read. It changes nothing.
 * @stays_stopped: Optional. Points to a parameter that, unless 0, forbids recovery.
 * @intx_taken: Optional. The interrupt line has been lowered; the queues are read next.
 */
struct linof_mlx_ops {
	size_t size;
	const char *device_name;
	const struct linof_mlx_stage *stages;
	bool has_toggle;
	bool has_semaphore;
	bool counts_members;
	bool returns_eq_context;
	int (*mad)(struct linof_adapter *adapter, const struct linof_mad_call *call);
	int (*set_node_desc)(struct linof_adapter *adapter, const char *desc);
	int (*eq_prepare)(struct linof_mlx_eq *eq, __be32 *context);
	void (*eq_release)(struct linof_mlx_eq *eq);
	bool (*eq_poll)(struct linof_mlx_eq *eq);
	bool (*eq_has_event)(const struct linof_mlx_eq *eq, u32 index);
	const int *stays_stopped;
	void (*intx_taken)(struct linof_mlx *card);
};

/**
 * struct linof_mlx_kind - what a driver knows of a PCI ID; its driver_data points here
 * @hca_type: For sysfs. If NULL, "MT" and the device ID in decimal.
 * @ops: Its family's.
 * @quirks: The driver's.
 */
struct linof_mlx_kind {
	const char *hca_type;
	const struct linof_mlx_ops *ops;
	unsigned int quirks;
};

/**
 * struct linof_mlx - a card
 * @adapter: For ib_al.
 * @pdev: Its PCI function.
 * @model: Its name, and the firmware that it should have.
 * @kind: What its driver knows of it.
 * @ops: Those of @kind.
 * @verbs: Set by the driver before the event queues open.
 * @registers: BAR 0.
 * @failed: It has been reset after an error, and touches no memory any more.
 * @firmware: Its firmware.
 * @caps: What it can do.
 * @profile: What it has been given.
 * @qps: Numbers, with context memory. The special QPs lie below, and always have theirs.
 * @srqs: Likewise.
 * @cqs: Likewise.
 * @mpts: Likewise. A number is an index with more bits on top, not yet a key.
 * @pds: Numbers alone.
 * @uars: Likewise.
 * @kernel_uar: The number of the UAR that the kernel's queues use.
 * @kernel_doorbells: Its page.
 * @mtts: Its translation entries.
 * @mcast: Its multicast table.
 * @sinks: Where the events of its QPs, CQs and SRQs go.
 * @eqs: One for commands and asynchronous events, then one a completion vector.
 * @eq_count: At least two.
 * @intx_pin: The card's own number for its interrupt line.
 */
struct linof_mlx {
	struct linof_adapter adapter;
	struct pci_dev *pdev;
	const struct linof_mlx_model *model;
	const struct linof_mlx_kind *kind;
	const struct linof_mlx_ops *ops;
	const struct linof_mlx_verbs_ops *verbs;
	void __iomem *registers;
	bool failed;
	struct linof_mlx_firmware firmware;
	struct linof_mlx_caps caps;
	struct linof_mlx_profile profile;
	struct linof_mlx_pool qps, srqs, cqs, mpts, pds, uars;
	u32 kernel_uar;
	void __iomem *kernel_doorbells;
	struct linof_mlx_mtts mtts;
	struct linof_mlx_mcast mcast;
	struct linof_mlx_sinks sinks;
	struct linof_mlx_eq *eqs;
	unsigned int eq_count;
	u8 intx_pin;

	/* private: */
	struct linof_adapter_ops adapter_ops;
	struct linof_mlx_cmds cmds;
	struct linof_mlx_memory firmware_area, aux_area;
	char board_id[LINOF_MLX_BOARD_ID_SIZE];
	u64 event_mask;
	void __iomem *clear_intx;
	const char *name;		/* to register under */
	struct mutex fail_mutex;	/* setting @failed, and the next two */
	bool stopping;			/* from before the reset: leave the card alone */
	bool lost;			/* it is not on the bus, or did not return from the reset */
	void __iomem *error_buffer;
	struct delayed_work watch;	/* enabled while the EQs are open; owns the next two */
	unsigned int hurried_looks;
	u64 lost_interrupts;
	spinlock_t rescue_lock;		/* held while the watch stands in for an interrupt */
};

static inline struct linof_mlx *to_linof_mlx(struct ib_device *ibdev)
{
	return container_of(ibdev, struct linof_mlx, adapter.ibdev);
}

static inline bool linof_mlx_failed(const struct linof_mlx *card)
{
	return unlikely(READ_ONCE(card->failed));
}

static inline unsigned long linof_mlx_uar_pfn(const struct linof_mlx *card, u32 uar)
{
	return PHYS_PFN(pci_resource_start(card->pdev, LINOF_MLX_UAR_BAR)) + uar;
}

/* For the driver's struct pci_driver. The second also serves for shutdown. */
int linof_mlx_probe(struct pci_dev *pdev, const struct pci_device_id *id);
void linof_mlx_remove(struct pci_dev *pdev);
extern const struct dev_pm_ops linof_mlx_pm_ops;

/* Stops the card, and has it recovered. Sleeps; afterwards any memory that it had can be freed. */
__printf(2, 3) void linof_mlx_fail(struct linof_mlx *card, const char *why, ...);

/* Logs why the card cannot be used and returns -ENODEV; or 0, if @fault is NULL. */
int linof_mlx_unusable(struct linof_mlx *card, const char *fault);

/* Maps a place that the firmware named, for as long as the device exists. */
void __iomem *linof_mlx_map(struct linof_mlx *card, const struct linof_mlx_place *place, u64 size);

/* Leaves the card alone for as long as it needs after a reset or a change of owner. */
void linof_mlx_settle(void);

/* Stages, and what a driver makes its own of, in the order of their use */

/* Afterwards the card takes commands, polled and one at a time. */
int linof_mlx_reset(struct linof_mlx *card);

/* @answer has LINOF_MLX_QUERY_SIZE bytes, here and below. */
static inline int linof_mlx_query(struct linof_mlx *card, enum linof_mlx_op op, u8 *answer)
{
	return linof_mlx_run(card, .op = op, .out = answer, .out_len = LINOF_MLX_QUERY_SIZE);
}

/* Fills in card->firmware, and warns if it is too old. */
int linof_mlx_query_firmware(struct linof_mlx *card, u8 *answer);

/* For a card that keeps its firmware's data in host memory. */
int linof_mlx_firmware_start(struct linof_mlx *card);
void linof_mlx_firmware_stop(struct linof_mlx *card);

/* For a card that keeps its contexts there. The driver has made card->profile. */
int linof_mlx_icm_open(struct linof_mlx *card);
void linof_mlx_icm_close(struct linof_mlx *card);

/* @mailbox has LINOF_MLX_INIT_HCA_SIZE bytes. */
int linof_mlx_hca_open(struct linof_mlx *card, const u8 *mailbox);
void linof_mlx_hca_close(struct linof_mlx *card);

/* The pools, the kernel's UAR, the translations, the multicast table and the sinks. */
int linof_mlx_objects_open(struct linof_mlx *card);
void linof_mlx_objects_close(struct linof_mlx *card);

/*
 * In between, commands complete by interrupt: by MSI-X if that is wanted and
 * works, else on the line. @events has a bit for each type that the driver
 * handles itself. No command may be running. The card is watched for as long.
 */
int linof_mlx_eqs_open(struct linof_mlx *card, u64 events, bool try_msix);
void linof_mlx_eqs_close(struct linof_mlx *card);

/* Registers the device. */
int linof_mlx_publish(struct linof_mlx *card);
void linof_mlx_unpublish(struct linof_mlx *card);

/* Events and management */

/* For eq_poll: handles any event but a completion. */
void linof_mlx_event(struct linof_mlx *card, const struct linof_mlx_eqe *eqe);

/* The queue of a completion vector, which ib_core has checked. */
static inline struct linof_mlx_eq *linof_mlx_comp_eq(struct linof_mlx *card, u32 comp_vector)
{
	return &card->eqs[1 + comp_vector];
}

/* Waits for the interrupt handler that is reading a queue, if any. */
void linof_mlx_eq_synchronize(struct linof_mlx_eq *eq);

/* The management hook of &struct linof_adapter_ops. */
int linof_mlx_mad(struct linof_adapter *adapter, const struct linof_mad_call *call);

/* SET_PORT, which always sets the capability mask. @changes is its first word. */
int linof_mlx_set_port(struct linof_mlx *card, u32 port, u32 changes, u32 cap_mask);

#endif

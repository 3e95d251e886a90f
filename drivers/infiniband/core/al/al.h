/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of ib_al share. */
#ifndef AL_H
#define AL_H

#include <linof/adapter.h>
#include <linof/mad.h>
#include <linof/pnp.h>
#include <rdma/ib_smi.h>

/* Not ordered: a callback that sleeps holds up nobody else. */
extern struct workqueue_struct *pnp_wq, *mad_wq;

/* pnp.c */

struct pnp_reading {
	struct linof_port_state state;
	u16 *pkeys;
	unsigned int pkey_count;
};

void pnp_report(const struct linof_pnp_ops *ops, void *data,
		const struct pnp_reading *before, const struct pnp_reading *now,
		unsigned long events);

/* mad.c and mad_agent.c */

/*
 * What carries one try. After a successful post(), it calls mad_try_ended()
 * once; release() then frees the try and its reply. The three are called from
 * the transaction's work item only.
 */
struct mad_carrier {
	int (*post)(struct linof_mad_txn *txn, unsigned int timeout_ms);
	void (*abort)(struct linof_mad_txn *txn);
	void (*release)(struct linof_mad_txn *txn);
};

struct linof_mad_channel {
	const struct mad_carrier *carrier;
	struct ib_mad_agent *agent;
	u32 tid_high;
	atomic_t tid_low;

	spinlock_t lock;	/* below, and each txn's state and cancelled */
	struct list_head txns;
	unsigned int unfinished;	/* done() has yet to return */
	bool closing;
	wait_queue_head_t idle;
};

void mad_channel_init(struct linof_mad_channel *channel,
		      const struct mad_carrier *carrier);
void mad_channel_drain(struct linof_mad_channel *channel);
void mad_try_ended(struct linof_mad_txn *txn, int err);
unsigned int mad_wait_ms(unsigned int timeout_ms, unsigned int try);

/* parking.c */

void parking_card_leaves(const struct device *card);

/* recovery.c */

/* Any context. */
void recovery_request(struct linof_recovery *recovery);
bool recovery_starts_over(struct linof_adapter *adapter);
unsigned long recovery_pause(unsigned long last, unsigned long uptime);

/* adapter.c, management.c, query.c, sma.c and trap.c */

enum { TRAP_SMI, TRAP_GSI, TRAP_CHANNELS };

#define GUIDS_PER_BLOCK		(IB_SMP_DATA_SIZE / sizeof(__be64))
#define PKEYS_PER_BLOCK		(IB_SMP_DATA_SIZE / sizeof(__be16))

/* The block of a table that was read last. */
struct table_block {
	bool valid;
	u32 number;
	union {
		u8 data[IB_SMP_DATA_SIZE];
		__be64 guids[GUIDS_PER_BLOCK];
		__be16 pkeys[PKEYS_PER_BLOCK];
	};
};

struct linof_adapter_port {
	struct linof_adapter *adapter;
	u32 num;
	atomic64_t sl_to_vl;	/* a nibble for each SL, SL 0 on top */
	atomic_t traps_under_way;
	atomic_t tables_stale;
	unsigned long early_events;	/* under event_lock, until it is live */
	int open_err;	/* why it has no trap channels */
	bool silent;	/* ib_core must send no answer for it */

	/* Under the adapter's mutex: */
	struct linof_mad_channel *trap_channels[TRAP_CHANNELS];
	struct table_block guids;
	struct table_block pkeys;
	__be64 gid_prefix;	/* read with @guids */
};

static inline struct linof_adapter_port *
adapter_port(struct linof_adapter *adapter, u32 port_num)
{
	return &adapter->ports[port_num - 1];
}

int query_port_info(struct linof_adapter *adapter, u32 port_num,
		    struct ib_port_info *info);
int query_node(struct linof_adapter *adapter);
int query_sl_to_vl(struct linof_adapter *adapter, u32 port_num);
int query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr);
int query_gid(struct ib_device *ibdev, u32 port_num, int index,
	      union ib_gid *gid);
int query_pkey(struct ib_device *ibdev, u32 port_num, u16 index, u16 *pkey);

/* Fields of PortInfo that share a byte with others. */
#define PORT_INFO_HIGH		GENMASK(7, 4)
#define PORT_INFO_LOW		GENMASK(3, 0)
#define PORT_INFO_LMC		GENMASK(2, 0)
#define PORT_INFO_REREGISTER	BIT(7)
#define PORT_INFO_TIMEOUT	GENMASK(4, 0)

int sma_process_mad(struct ib_device *ibdev, int flags, u32 port_num,
		    const struct ib_wc *wc, const struct ib_grh *grh,
		    const struct ib_mad *request, struct ib_mad *reply,
		    size_t *reply_size, u16 *reply_pkey_index);

/* Only linof_adapter_register() gives a device that verb. */
static inline bool is_adapter(const struct ib_device *device)
{
	return device->ops.process_mad == sma_process_mad;
}

extern struct ib_client management_client;
void management_silence(struct linof_adapter_port *port);

int trap_open(struct linof_adapter_port *port);
void trap_close(struct linof_adapter_port *port);
void trap_forward(struct linof_adapter_port *port, const struct ib_mad *mad);

static inline bool is_subnet_class(u8 mgmt_class)
{
	return mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

#endif

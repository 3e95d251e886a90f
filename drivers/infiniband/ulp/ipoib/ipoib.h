/* SPDX-License-Identifier: GPL-2.0 */
/*
 * IP over InfiniBand, in datagram mode (RFC 4391) and connected mode (RFC 4755).
 *
 * Locks, outermost first:
 *   RTNL             the link's state, identity and broadcast membership
 *   family.mutex     the list of a port's interfaces, which RTNL guards as well
 *   dests.mutex      adopting, serving and removing destinations
 *   conns.mutex      serving and removing connections
 *   address lock     the stack's multicast list
 *   transmit lock    the send rings' heads, the tables of destinations and
 *                    connections, and all that a packet reads in one. The stack
 *                    holds it in ipoib_xmit(), so sending takes no lock or
 *                    reference of ours.
 *   conns.lock       news of connections, which interrupts bring too
 *
 * The worker takes RTNL, so nothing waits for the worker under RTNL.
 */
#ifndef IPOIB_H
#define IPOIB_H

#include <linux/hrtimer.h>
#include <linux/ip.h>
#include <linux/netdevice.h>
#include <linux/rhashtable-types.h>
#include <linux/udp.h>
#include <net/rtnetlink.h>
#include <linof/pnp.h>
#include <linof/sa.h>

#include "dhcp_wire.h"
#include "header.h"
#include "pace.h"
#include "ring.h"
#include "state.h"

/* As a delay: there is nothing to come back for. */
#define IPOIB_NEVER	MAX_JIFFY_OFFSET

#define IPOIB_MIN_RING	16
#define IPOIB_MAX_RING	8192

/* A request for a datagram names its own buffer and the spill buffer. */
#define IPOIB_RX_SGES	2

struct ib_cm_id;
struct ipoib_link;
struct ipoib_rx_piece;
struct ipoib_rx_slot;
struct ipoib_tx_slot;

/* What the worker is asked to do; bits in ipoib_link.events. */
enum ipoib_event {
	IPOIB_EVENT_LINK,	/* look at the port and the broadcast group */
	IPOIB_EVENT_RESTART,	/* with LINK: rebuild, however things look */
	IPOIB_EVENT_FAULT,	/* with LINK: restart the queue pair alone */
	IPOIB_EVENT_CROWDED,	/* remove the paths that have failed */
	IPOIB_EVENT_GROUPS,	/* look at the groups; every run does, so never cleared */
	IPOIB_EVENT_CONNS,	/* look at the connections; likewise */
};

/* An address handle, which must outlive the requests that name it. */
struct ipoib_ah {
	struct ib_ah *ah;
	struct list_head retired;
	u32 mark;		/* the ring's head when it was retired */
};

/* Under the transmit lock. */
struct ipoib_tx_stats {
	unsigned long packets;
	unsigned long bytes;
	unsigned long lso_packets;
	unsigned long doorbells;
	unsigned long hold_timeouts;
	unsigned long ring_full;
	unsigned long unreachable;
	unsigned long backlog_full;
	unsigned long invalid;
	unsigned long no_memory;
	unsigned long post_errors;
	unsigned long path_lookups;
	unsigned long path_failures;
	unsigned long connected_packets;
	unsigned long stalled;
	unsigned long oversize;
	unsigned long connections_made;
	unsigned long connection_failures;
};

/* Written by the NAPI poll alone. */
struct ipoib_poll_stats {
	unsigned long packets;
	unsigned long bytes;
	unsigned long multicast;
	unsigned long connected_packets;
	unsigned long bad_length;
	unsigned long no_memory;
	unsigned long rx_errors;
	unsigned long tx_errors;
	unsigned long tx_completions;
};

/* The send ring of the datagram queue pair, or of one connection. */
struct ipoib_sq {
	struct ipoib_ring ring;
	struct ipoib_tx_slot *slots;
	struct ib_qp *qp;
	struct ib_cq *cq;		/* armed only while @full */
	bool full;			/* keeps the interface's queue stopped */
	bool stalled;			/* a connection's, full for too long: drops packets */
	unsigned long full_at;
	struct list_head busy;		/* a connection's, while it is not empty */
};

struct ipoib_tx {
	struct ipoib_sq datagram;
	struct ipoib_sq *filling;	/* the only ring that may hold requests back */
	unsigned int full_rings;
	struct list_head busy;
	struct ipoib_pace pace;
	u32 max_batch;
	u32 max_sge;
	int polling_cpu;		/* where a poll is delivering packets, or -1 */
	bool running;			/* takes packets; changed under RTNL too */
	bool gathering;			/* @hold_timer will post what is held */
	struct hrtimer hold_timer;
	struct timer_list reap_timer;	/* completions raise no interrupt */
	struct list_head retired_ahs;	/* oldest first */
	struct ipoib_tx_stats stats;
};

/* A receive ring. It belongs to the NAPI poll once its buffers are posted. */
struct ipoib_rx {
	struct ipoib_rx_slot *slots;
	u32 size;
	u32 mtu;			/* with struct ipoib_encap */
	u32 prefix;			/* what the adapter puts before a packet */
	u32 head_len;			/* room for the packet in a slot's first piece */
	u32 piece_count;		/* of each slot */
	struct page_pool *pool;
	struct ib_recv_wr *ready;	/* slots to be posted again */
	u32 ready_count;
	struct ib_srq *srq;		/* where they are posted, if not to link.qp */
	struct ipoib_rx_piece *pieces;	/* of all slots, like @sges */
	struct ib_sge *sges;
};

/* A membership of a multicast group, kept up across failures and SM changes. */
struct ipoib_join {
	struct ipoib_link *link;
	enum ipoib_event event;		/* raised when there is news */
	struct ib_sa_multicast *member;
	int news;			/* from ib_core's callback to the worker */
	unsigned int failures;		/* in a row */
	unsigned int refusals;		/* those of them that were the SA's word */
	const char *told;		/* the cause that the log has been given */
	unsigned long retry_at;
};

/* Somewhere to send to: the start of a path (path.c) or of a group (group.c). */
struct ipoib_dest {
	union ib_gid gid;
	struct ipoib_ah *ah;		/* NULL while unresolved */
	unsigned int idle;		/* sweeps since the last packet */
	struct ipoib_link *link;
	struct sk_buff_head backlog;	/* waits for @ah */
	struct rhash_head node;
	struct list_head entry;
	struct rcu_head rcu;
};

struct ipoib_dests {
	/* Under the transmit lock. */
	bool open;			/* changed under @mutex too */
	struct ipoib_dest *last;	/* the last one found */
	u32 epoch;			/* paths from earlier ones are in doubt */
	unsigned int count;
	unsigned int misses;		/* lookups of a GID that was not there */
	unsigned int backlog;		/* packets, over all destinations */
	struct list_head fresh;		/* not yet on one of the lists below */
	struct rhashtable table;

	struct mutex mutex;		/* the lists and @sweep_at */
	struct list_head paths;
	struct list_head groups;
	unsigned long sweep_at;
	struct linof_sa_watcher watcher;
};

struct ipoib_conns {
	u32 mtu;			/* with struct ipoib_encap; 0 if the adapter has none */
	int owed;			/* completions that the poll must take for @draining */
	atomic_t requested;		/* how many there are of each kind */
	atomic_t accepted;
	struct rhashtable table;	/* those that we send on; under the transmit lock */
	struct sk_buff_head oversize;	/* for the worker; see oversize.c */

	spinlock_t lock;		/* @news */
	struct list_head news;

	struct mutex mutex;		/* the rest, and making and ending the shared ring */
	struct ib_cm_id *listener;	/* NULL while the link does not run */
	struct list_head all;		/* but for those on the next two lists */
	struct list_head draining;
	struct list_head to_drain;	/* came too late for @owed */
	unsigned long swept_at;
};

/* Under the transmit lock, but for @standin. */
struct ipoib_dhcp {
	struct net_device __rcu *standin;		/* changed under RTNL */
	struct ipoib_dhcp_original originals[8];	/* of the latest transactions */
	u32 count;
	u32 next;
	unsigned long requests;
	unsigned long replies;
};

struct ipoib_ring_sizes {
	u32 send;
	u32 recv;
};

/* A link's place among the interfaces of its port. */
struct ipoib_family {
	struct ipoib_link *parent;	/* the parent's is itself */
	bool by_sysfs;			/* create_child made it */
	bool detached;			/* the parent's: the card has not come back yet */
	struct ib_device *returned;	/* the parent's, under RTNL: a member has yet to take it */
	unsigned long pause;		/* after the latest failure to do so */
	u16 rank;			/* among the children that share its P_Key */
	struct list_head entry;
	struct mutex mutex;		/* the parent's guards @members */
	struct list_head members;	/* the parent's: itself, then its children */
};

#define ipoib_for_each_member(link, parent) \
	list_for_each_entry(link, &(parent)->family.members, family.entry)

/**
 * struct ipoib_link - an interface: one partition on one port
 * @dev: The interface, whose private area this is.
 * @device: The adapter, or NULL while its card is restarted. Changed under RTNL.
 * @port_num: Its port.
 * @port_mtu: The longest packet that the port can ever receive.
 * @gid: The port's GID. Like @pkey, constant from JOINING on.
 * @pkey: The partition, with the full-member bit.
 * @pkey_index: Its place in the port's table, which tells full from limited.
 * @broadcast: The broadcast group's record. Constant while RUNNING, like @mtu.
 * @mtu: Its MTU, which includes struct ipoib_encap.
 * @pd: The protection domain.
 * @qp: The queue pair. Its number is in the link address, so it lasts as long as @device.
 * @recv_cq: For both receive rings. Armed whenever the poll rests.
 * @recv_cq_fired: Its event came, so it needs arming again.
 * @connected: The mode. Changed under RTNL and the transmit lock.
 * @dhcp_rewrite: The switch for dhcp.c.
 * @tx: The send rings.
 * @dests: Paths and groups.
 * @conns: Connections.
 * @rx: The receive ring for datagrams.
 * @shared_rx: That of all connections. It has buffers from the first one on.
 * @spill: Takes the part of a datagram that its buffer has no room for.
 * @spill_sge: Where the adapter sees that.
 * @coalesce_usecs: The moderation of @recv_cq, with @coalesce_frames.
 * @coalesce_frames: See @coalesce_usecs.
 * @napi: Polls all completion queues.
 * @wc: The poll's scratch space.
 * @stats: The poll's counters.
 * @state: Changed only by link.c.
 * @facts: What @state follows.
 * @excluded: The log has been told that the port is not in the partition.
 * @announcements_left: Peers may hold the link address from before the card's restart.
 * @announce_at: When the next announcement is due. The worker's own.
 * @join: The membership from which @broadcast comes.
 * @repairs: How often the queue pair was restarted after a fault.
 * @repaired_at: When it last was.
 * @wanted_mtu: The administrator's limit for the interface's MTU.
 * @max_rings: The sizes for which @qp was made.
 * @wanted_rings: Those that the rings take when @qp next starts. Under RTNL.
 * @umcast: Leave groups that user space has joined to user space.
 * @dhcp: What dhcp.c remembers.
 * @family: Its parent and its children.
 * @report_lock: Guards @report.
 * @report: The latest news of the port. Only the parent has it.
 * @events: Bits of &enum ipoib_event.
 * @wq: Runs @work.
 * @work: The worker.
 */
struct ipoib_link {
	struct net_device *dev;
	struct ib_device *device;
	u32 port_num;
	u32 port_mtu;
	union ib_gid gid;
	u16 pkey;
	u16 pkey_index;
	struct ib_sa_mcmember_rec broadcast;
	u32 mtu;

	struct ib_pd *pd;
	struct ib_qp *qp;
	struct ib_cq *recv_cq;
	int recv_cq_fired;
	bool connected;
	bool dhcp_rewrite;

	struct ipoib_tx tx ____cacheline_aligned_in_smp;
	struct ipoib_dests dests;
	struct ipoib_conns conns;
	struct ipoib_rx rx ____cacheline_aligned_in_smp;
	struct ipoib_rx shared_rx;
	void *spill;
	struct ib_sge spill_sge;
	u16 coalesce_usecs;
	u16 coalesce_frames;
	struct napi_struct napi;
	struct ipoib_poll_stats stats;
	struct ib_wc wc[NAPI_POLL_WEIGHT];

	enum ipoib_state state;
	struct ipoib_facts facts;
	bool excluded;
	unsigned int announcements_left;
	unsigned long announce_at;
	struct ipoib_join join;
	unsigned long repairs;
	unsigned long repaired_at;
	unsigned int wanted_mtu;
	struct ipoib_ring_sizes max_rings;
	struct ipoib_ring_sizes wanted_rings;
	bool umcast;
	struct ipoib_dhcp dhcp;
	struct ipoib_family family;
	spinlock_t report_lock;	/* @report */
	struct linof_port_state report;
	unsigned long events;
	struct workqueue_struct *wq;
	struct delayed_work work;
};

static inline bool ipoib_is_child(const struct ipoib_link *link)
{
	return link->family.parent != link;
}

static inline bool ipoib_pkey_is_valid(u16 pkey)
{
	return pkey & ~IPOIB_PKEY_FULL_MEMBER;
}

static inline struct netdev_queue *ipoib_txq(const struct ipoib_link *link)
{
	return netdev_get_tx_queue(link->dev, 0);
}

static inline void ipoib_tx_lock(struct ipoib_link *link)
{
	__netif_tx_lock_bh(ipoib_txq(link));
}

static inline void ipoib_tx_unlock(struct ipoib_link *link)
{
	__netif_tx_unlock_bh(ipoib_txq(link));
}

static inline void ipoib_assert_tx_locked(struct ipoib_link *link)
{
	lockdep_assert_held(&ipoib_txq(link)->_xmit_lock);
}

#define ipoib_warn(link, fmt, ...) \
	net_warn_ratelimited("%s: " fmt, netdev_name((link)->dev), ##__VA_ARGS__)

/* main.c */
extern int ipoib_send_queue_size, ipoib_recv_queue_size;

/* netdev.c */
void ipoib_netdev_setup(struct net_device *dev);
struct ipoib_link *ipoib_netdev_create(const struct linof_port_state *port);
int ipoib_netdev_register_child(struct net_device *dev, struct ipoib_link *parent, u16 pkey);

/* family.c */
void ipoib_family_init(struct ipoib_link *link, struct ipoib_link *parent);
void ipoib_family_join(struct ipoib_link *link);
void ipoib_family_leave(struct ipoib_link *link);
void ipoib_family_port_changed(struct ipoib_link *parent, const struct linof_port_state *port,
			       unsigned int changes);
unsigned long ipoib_family_attach(struct ipoib_link *parent);
void ipoib_family_detach(struct ipoib_link *parent);
void ipoib_family_destroy(struct ipoib_link *parent);
struct net_device *ipoib_family_find(struct ipoib_link *parent, u16 pkey, const union ib_gid *gid,
				     const struct sockaddr *addr);
void ipoib_children_follow(struct ipoib_link *parent, bool up);
int ipoib_child_create(struct ipoib_link *parent, u16 pkey);
int ipoib_child_delete(struct ipoib_link *parent, u16 pkey);

/* link.c */
int ipoib_link_init(struct ipoib_link *link, const struct linof_port_state *port, u16 pkey);
struct linof_port_state ipoib_link_port(struct ipoib_link *link);
void ipoib_link_cleanup(struct ipoib_link *link);
void ipoib_link_write_addresses(struct ipoib_link *link);
void ipoib_link_detach(struct ipoib_link *link);
int ipoib_link_attach(struct ipoib_link *link, struct ib_device *device);
void ipoib_link_open(struct ipoib_link *link);
void ipoib_link_close(struct ipoib_link *link);
void ipoib_link_port_changed(struct ipoib_link *link, unsigned int changes);
void ipoib_link_raise(struct ipoib_link *link, enum ipoib_event event);
void ipoib_link_repair(struct ipoib_link *link);
void ipoib_link_fault(struct ipoib_link *link, const char *what, const char *why);
unsigned int ipoib_link_mtu(const struct ipoib_link *link);
int ipoib_link_set_mode(struct ipoib_link *link, bool connected);

/* qp.c */
void ipoib_qp_init(struct ipoib_link *link, u32 send_size, u32 recv_size);
int ipoib_qp_create(struct ipoib_link *link);
void ipoib_qp_destroy(struct ipoib_link *link);
int ipoib_qp_start(struct ipoib_link *link);
void ipoib_qp_stop(struct ipoib_link *link);
struct ib_cq *ipoib_send_cq_create(struct ipoib_link *link, u32 size);

/* tx.c */
int ipoib_sq_create(struct ipoib_link *link, struct ipoib_sq *sq, u32 size);
void ipoib_sq_leave(struct ipoib_link *link, struct ipoib_sq *sq);
void ipoib_sq_destroy(struct ipoib_link *link, struct ipoib_sq *sq);
void ipoib_tx_init(struct ipoib_link *link, u32 size, u32 max_sge);
void ipoib_tx_cleanup(struct ipoib_link *link);
void ipoib_tx_start(struct ipoib_link *link);
void ipoib_tx_stop(struct ipoib_link *link);
void ipoib_tx_empty(struct ipoib_link *link);
netdev_tx_t ipoib_xmit(struct sk_buff *skb, struct net_device *dev);
void ipoib_tx_add(struct ipoib_link *link, struct sk_buff *skb, const struct ipoib_ah *ah);
void ipoib_tx_add_connected(struct ipoib_link *link, struct sk_buff *skb, struct ipoib_sq *sq);
void ipoib_tx_flush(struct ipoib_link *link);
void ipoib_tx_reap(struct ipoib_link *link, int budget);
void ipoib_tx_gather_replies(struct ipoib_link *link);
void ipoib_tx_send_replies(struct ipoib_link *link);
void ipoib_tx_retire_ah(struct ipoib_link *link, struct ipoib_ah *ah);

/* Whether one more packet may be sent, to any destination. */
static inline bool ipoib_tx_has_room(const struct ipoib_tx *tx)
{
	return !tx->full_rings && ipoib_ring_room(&tx->filling->ring);
}

static inline void ipoib_tx_drop(struct sk_buff *skb, unsigned long *counter)
{
	(*counter)++;
	dev_kfree_skb_any(skb);
}

/* rx.c, rx_ring.c */
int ipoib_rx_init(struct ipoib_link *link, u32 size);
void ipoib_rx_cleanup(struct ipoib_link *link);
int ipoib_rx_fill(struct ipoib_link *link);
void ipoib_rx_empty(struct ipoib_link *link);
int ipoib_rx_poll(struct ipoib_link *link, int budget);
u32 ipoib_shared_rx_mtu(const struct ib_device *device);
int ipoib_shared_rx_start(struct ipoib_link *link);
void ipoib_shared_rx_stop(struct ipoib_link *link);

/* dest.c */
int ipoib_dests_init(struct ipoib_link *link);
void ipoib_dests_cleanup(struct ipoib_link *link);
void ipoib_dests_open(struct ipoib_link *link);
void ipoib_dests_close(struct ipoib_link *link);
unsigned long ipoib_dests_work(struct ipoib_link *link);
struct ipoib_dest *ipoib_dest_find(struct ipoib_link *link, const union ib_gid *gid);
struct ipoib_dest *ipoib_dest_get(struct ipoib_link *link, const union ib_gid *gid);
void ipoib_dest_send(struct ipoib_link *link, struct sk_buff *skb);
int ipoib_dest_resolved(struct ipoib_dest *dest, struct rdma_ah_attr *attr);
void ipoib_dest_unresolved(struct ipoib_dest *dest, bool keep_route);
void ipoib_backlog_add(struct ipoib_link *link, struct sk_buff_head *backlog, struct sk_buff *skb);
void ipoib_backlog_drop(struct ipoib_link *link, struct sk_buff_head *backlog);
void ipoib_backlog_send(struct ipoib_link *link, struct sk_buff_head *backlog,
			struct sk_buff_head *rest);
void ipoib_backlog_requeue(struct sk_buff_head *rest);

/* conn.c */
int ipoib_conns_init(struct ipoib_link *link);
void ipoib_conns_cleanup(struct ipoib_link *link);
int ipoib_conns_start(struct ipoib_link *link);
void ipoib_conns_stop(struct ipoib_link *link);
unsigned long ipoib_conns_work(struct ipoib_link *link);
void ipoib_conns_polled(struct ipoib_link *link, int owed, int taken, bool emptied);
bool ipoib_conn_send(struct ipoib_dest *dest, struct sk_buff *skb);
void ipoib_conn_broken(struct ipoib_sq *sq, const char *why);
void ipoib_conn_received(const struct ib_wc *wc);

/* oversize.c */
void ipoib_oversize(struct ipoib_link *link, struct sk_buff *skb, u32 mtu);
void ipoib_oversize_work(struct ipoib_link *link);

/* dhcp.c */
struct ipoib_dhcp_id ipoib_dhcp_id(const struct ipoib_link *link);
struct sk_buff *ipoib_dhcp_outgoing(struct ipoib_link *link, struct sk_buff *skb);
void ipoib_dhcp_incoming(struct ipoib_link *link, struct sk_buff *skb);

/* A glance that turns other traffic away. It takes what is at @offset for an IPv4 header. */
static inline bool ipoib_is_udp_to(const struct sk_buff *skb, u32 offset, u16 port)
{
	const struct iphdr *ip = (const void *)skb->data + offset;
	const struct udphdr *udp;

	if (skb_headlen(skb) < offset + sizeof(*ip) || ip->protocol != IPPROTO_UDP)
		return false;
	udp = (const void *)ip + ip->ihl * 4;
	return (const u8 *)(udp + 1) <= skb_tail_pointer(skb) && udp->dest == htons(port);
}

/* standin.c */
extern struct rtnl_link_ops ipoib_standin_ops;
void ipoib_standin_receive(struct ipoib_link *link, const struct sk_buff *skb);
void ipoib_standin_remove(struct ipoib_link *link);

/* path.c */
struct ipoib_dest *ipoib_path_alloc(void);
void ipoib_path_release(struct ipoib_dest *dest);
bool ipoib_path_expired(struct ipoib_dest *dest);
bool ipoib_path_use(struct ipoib_dest *dest, const struct sk_buff *skb);
struct sa_path_rec *ipoib_path_record(struct ipoib_dest *dest);
void ipoib_path_doubt(struct ipoib_link *link, const union ib_gid *gid);
void ipoib_paths_doubt(struct ipoib_link *link);
void ipoib_path_gid_changed(struct linof_sa_watcher *watcher, const union ib_gid *gid);

/* group.c */
struct ipoib_dest *ipoib_group_alloc(struct ipoib_link *link);
void ipoib_group_release(struct ipoib_dest *dest);
bool ipoib_group_use(struct ipoib_dest *dest);
bool ipoib_group_expired(struct ipoib_dest *dest);
unsigned long ipoib_group_work(struct ipoib_dest *dest);
void ipoib_groups_set_umcast(struct ipoib_link *link, bool umcast);
void ipoib_groups_sync(struct net_device *dev);

/* join.c */
extern struct ib_sa_client ipoib_sa_client;
void ipoib_join_init(struct ipoib_join *join, struct ipoib_link *link, enum ipoib_event event);
int ipoib_join_advance(struct ipoib_join *join, const union ib_gid *mgid, u8 join_state,
		       const struct ib_sa_mcmember_rec *like);
void ipoib_join_failed(struct ipoib_join *join, const union ib_gid *mgid, const char *why);
unsigned long ipoib_join_delay(const struct ipoib_join *join);
void ipoib_join_leave(struct ipoib_join *join);

/* ethtool.c, netlink.c, sysfs.c */
extern const struct ethtool_ops ipoib_ethtool_ops;
extern struct rtnl_link_ops ipoib_link_ops;
extern const struct attribute_group ipoib_sysfs_group;
struct ipoib_link *ipoib_link_by_index(struct net *net, const struct nlattr *index);

#define IPOIB_NO_CONNECTED_MODE	"connected mode needs an adapter with shared receive queues"
#define IPOIB_BAD_PKEY		"a P_Key is a number from 0x0001 to 0xffff, other than 0x8000"

#endif

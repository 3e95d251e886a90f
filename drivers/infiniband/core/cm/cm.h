/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The communication manager's objects.
 *
 * Each device has one lock and one worker. The lock guards the device and all
 * of its IDs; consumers take it from any context. The worker takes received
 * messages and expired timers one at a time, and is the only caller of
 * consumers' handlers, which it calls with the lock dropped. So events arrive
 * in order, and a handler finds its ID in the state that the event left.
 */
#ifndef CM_H
#define CM_H

#include <linux/kfifo.h>
#include <linux/kref.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "index.h"
#include "state.h"
#include "wire.h"

/* Messages that may await a device's worker. New requests may use half. */
#define CM_INBOX_SIZE		4096
/* Searches for the way back to a stranger: in all, and at the same time. */
#define CM_MAX_LOOKUPS		2048
#define CM_PARALLEL_LOOKUPS	32
/* Once there are this many, only a sender with less than its share may add one. */
#define CM_CROWDED_LOOKUPS	1024
/* Requests that a listener may have whose handshake is unfinished. */
#define CM_MAX_HALF_OPEN	4096
/* Once it has this many, each sender may add only its share. */
#define CM_CROWDED		1024
#define CM_SENDER_SHARE		16
/* Messages that a port has yet to send, beyond which no peer can add to them. */
#define CM_MAX_UNSENT		4096
/* The longest that a peer can make us wait between two tries: 69 s. */
#define CM_MAX_PEER_TIME	24

/* The largest 5-bit time: 4.096 us << 31. */
#define CM_MAX_TIME		31
#define CM_PSN_MASK		GENMASK(23, 0)

enum cm_tally {
	CM_TX,
	CM_TX_RETRIES,
	CM_RX,
	CM_RX_DUPLICATES,
	CM_TALLIES,
};

enum cm_drop {
	CM_DROP_MALFORMED,
	CM_DROP_OVERLOAD,
	CM_DROP_UNEXPECTED,
	CM_DROP_UNROUTABLE,
	CM_DROPS,
};

struct cm_port {
	struct cm_device *dev;
	u32 num;
	bool opa;
	bool roce;
	struct ib_mad_agent *agent;	/* NULL while it cannot send */
	atomic_t unsent;		/* messages that the agent has */
	unsigned long messages[CM_TALLIES][CM_KINDS];
	unsigned long drops[CM_DROPS];
};

/* The way to a peer. It holds a reference to the source GID in @ah_attr. */
struct cm_route {
	struct cm_port *port;		/* NULL if there is no route */
	struct rdma_ah_attr ah_attr;
	u16 pkey_index;
	u16 message_lid;		/* the CM's DLID, if not the QP's */
	u8 ack_timeout;
};

struct cm_packet {
	struct cm_port *port;
	struct ib_mad_recv_wc *wc;
};

struct cm_lookup {
	struct list_head node;		/* in its sender's line, then in looked_up */
	struct cm_packet packet;
	struct cm_route back;
	enum cm_kind reply_kind;	/* CM_NO_KIND returns it to the worker */
	struct ib_mad reply;
};

/**
 * struct cm_link_ops - all that the protocol needs of a device
 * @resolve: Fills in a route's port, address and P_Key index from a path
 *	record. @sgid may be NULL. May sleep.
 * @reverse: Likewise for the way back to a packet's sender. May sleep.
 * @packet_pkey: The P_Key that a packet came under.
 * @port_gid: A port's first GID.
 * @send: Sends a copy of a MAD, once. Called with the device's lock held.
 * @release: Frees a packet.
 */
struct cm_link_ops {
	int (*resolve)(struct cm_device *dev, struct sa_path_rec *path,
		       const struct ib_gid_attr *sgid, struct cm_route *route);
	int (*reverse)(const struct cm_packet *packet, struct cm_route *route);
	u16 (*packet_pkey)(const struct cm_packet *packet);
	int (*port_gid)(const struct cm_port *port, union ib_gid *gid);
	int (*send)(struct cm_route *route, u32 qpn, const struct ib_mad *mad);
	void (*release)(const struct cm_packet *packet);
};

struct cm_device {
	struct ib_device *ibdev;
	const struct cm_link_ops *link;
	__be64 guid;
	u8 ack_delay;
	struct kref kref;		/* one for each ID, and one until removal */
	struct list_head node;
	struct work_struct worker;
	struct workqueue_struct *lookup_queue;
	wait_queue_head_t unheld;	/* the worker has let go of an ID */
	struct lock_class_key lock_key;

	spinlock_t lock;		/* all below, the ports and the IDs */
	bool removed;
	unsigned int lookups;
	u32 packets_served;
	u32 last_tid;
	struct rb_root ids;		/* by our communication ID */
	struct rb_root listeners;	/* by service ID */
	struct rb_root peer_ids;	/* by the peer's CA and its ID */
	struct rb_root peer_qps;	/* by the peer's CA and its QP */
	struct rb_root sidr_requests;	/* by the sender's address and ID */
	struct list_head due;		/* IDs that want the worker */
	struct list_head lines;		/* lookups to be made, by sender */
	struct list_head looked_up;	/* lookups that want the worker */
	DECLARE_KFIFO(inbox, struct cm_packet, CM_INBOX_SIZE);
	struct cm_port ports[];
};

/* What the two ends have agreed, for ib_cm_init_qp_attr(). */
struct cm_qp {
	enum ib_qp_type type;
	u32 local_qpn;
	u32 peer_qpn;
	u32 rq_psn;
	u32 sq_psn;
	u8 mtu;
	u8 responder_resources;
	u8 initiator_depth;
	u8 retry_count;
	u8 rnr_retry_count;
};

/* What lies behind an ib_cm_id: a connection, a listener or a SIDR exchange. */
struct cm_conn {
	struct ib_cm_id id;
	struct cm_device *dev;
	bool held;			/* the worker uses it without the lock */
	bool destroyed;
	unsigned int sharers;		/* owners of a listener, less one */

	struct list_head half_open;	/* a listener's unfinished requests */
	unsigned int half_open_count;
	struct rb_root shares;		/* those that came when it was crowded */
	struct cm_conn *listener;	/* the one that counts this request */
	struct list_head sibling;

	struct cm_entry by_id;
	struct cm_entry by_service;
	struct cm_entry by_peer;	/* in peer_ids or sidr_requests */
	struct cm_entry by_peer_qp;
	struct cm_entry by_share;	/* by sender, and a number below its share */

	struct cm_route route;
	struct cm_route alternate;
	bool alternate_declined;	/* the REQ had one that we cannot address */
	struct cm_qp qp;

	struct delayed_work timer;	/* the next retry, or time-wait */
	bool timing;
	struct list_head due;
	u32 due_after;			/* when so many packets are served */
	unsigned long response_time;	/* jiffies that the peer may take */
	unsigned long retry_interval;	/* that, or what its MRA asked for */
	u8 max_retries;
	u8 retries_left;

	u64 tid;			/* of the exchange under way */
	enum cm_kind last_kind;
	struct ib_mad last;		/* for retries, and to answer duplicates */
};

/* A message in the worker's hands. */
struct cm_rx {
	struct cm_device *dev;
	struct cm_packet packet;	/* without a wc once a lookup has it */
	struct cm_route back;		/* if a lookup has found it */
	struct cm_msg msg;
};

static inline struct cm_conn *to_cm_conn(struct ib_cm_id *id)
{
	return container_of(id, struct cm_conn, id);
}

static inline void cm_count_duplicate(struct cm_rx *rx)
{
	rx->packet.port->messages[CM_RX_DUPLICATES][rx->msg.kind]++;
}

static inline void cm_count_drop(struct cm_rx *rx, enum cm_drop why)
{
	rx->packet.port->drops[why]++;
}

/* ib_core queues without limit what a port cannot send, as on a congested link. */
static inline bool cm_port_is_backed_up(const struct cm_port *port)
{
	return atomic_read(&port->unsent) >= CM_MAX_UNSENT;
}

/* device.c */
struct cm_device *cm_device_create(struct ib_device *ibdev,
				   const struct cm_link_ops *link);
void cm_device_stop(struct cm_device *dev);
struct cm_device *cm_device_get(struct ib_device *ibdev);
void cm_device_put(struct cm_device *dev);
struct cm_port *cm_device_port(struct cm_device *dev, u32 port_num);

/* counters.c */
void cm_counters_init(void);
int cm_counters_add(struct cm_port *port);
void cm_counters_remove(struct cm_port *port);

/* conn.c */
struct cm_conn *cm_conn_alloc(struct cm_device *dev);
void cm_conn_free(struct cm_conn *conn);
void cm_conn_publish(struct cm_conn *conn);
struct cm_conn *cm_conn_addressed(struct cm_rx *rx);
struct cm_conn *cm_conn_connected(struct cm_rx *rx);
void cm_conn_unhold(struct cm_conn *conn);
void cm_report(struct cm_conn *conn, struct ib_cm_event *event,
	       const struct cm_rx *rx);
void cm_receive_answer(struct cm_rx *rx, enum cm_input input,
		       enum ib_cm_event_type type);

/* listen.c */
struct cm_conn *cm_find_listener(struct cm_device *dev, u64 service_id);
u64 cm_sender(const struct cm_packet *packet);
bool cm_listener_admits(struct cm_conn *listener, struct cm_rx *rx);
void cm_uncount_request(struct cm_conn *conn);
void cm_report_request(struct cm_conn *listener, struct cm_conn *conn,
		       struct ib_cm_event *event, const struct cm_rx *rx);

/* path.c */
u8 cm_ack_timeout(u8 ack_delay, u8 round_trip);
u8 cm_round_trip(const struct sa_path_rec *rec);
void cm_path_to_wire(struct cm_path *path, struct sa_path_rec *rec,
		     u8 ack_delay);
bool cm_path_present(const struct cm_path *path);
bool cm_path_from_wire(struct sa_path_rec *rec, const struct cm_path *path,
		       const struct cm_rx *rx, const struct cm_route *back);
int cm_route_resolve(struct cm_device *dev, struct sa_path_rec *rec,
		     const struct ib_gid_attr *sgid, struct cm_route *route);
void cm_route_split(struct cm_route *route, u32 data_lid, u32 message_lid);
void cm_route_release(struct cm_route *route);

/* lookup.c */
void cm_lookup_finish(struct cm_lookup *lookup, struct cm_rx *rx);
void cm_lookup_discard(struct cm_lookup *lookup);
void cm_reply(struct cm_rx *rx, struct cm_msg *msg);
bool cm_postpone(struct cm_rx *rx);
int cm_way_back(struct cm_rx *rx, struct cm_route *back);

/* send.c */
int cm_transmit(struct cm_route *route, u32 qpn, enum cm_kind kind,
		const struct ib_mad *mad);
void cm_prepare(struct cm_conn *conn, struct cm_msg *msg);
int cm_send(struct cm_conn *conn, struct cm_msg *msg);
int cm_send_step(struct cm_conn *conn, struct cm_msg *msg, enum cm_input input);
int cm_send_final(struct cm_conn *conn, struct cm_msg *msg, enum cm_input input);
void cm_send_again(struct cm_conn *conn);

/* timer.c */
unsigned long cm_jiffies(u8 time);
unsigned long cm_peer_jiffies(u8 time);
void cm_timer_init(struct cm_conn *conn);
void cm_timer_start(struct cm_conn *conn, unsigned long delay);
void cm_timer_stop(struct cm_conn *conn);
void cm_make_due(struct cm_conn *conn);
void cm_serve_due(struct cm_conn *conn);

/* worker.c */
void cm_receive(const struct cm_packet *packet);
void cm_rx_release(struct cm_rx *rx);
void cm_worker_wake(struct cm_device *dev);
void cm_worker(struct work_struct *work);

/* reject.c */
enum cm_about cm_pending_message(const struct cm_conn *conn);
void cm_reject(struct cm_rx *rx, enum ib_cm_rej_reason reason,
	       struct cm_bytes info);
bool cm_reject_if_stale(struct cm_rx *rx, struct cm_key peer_qp);

/* disconnect.c */
int cm_disconnect(struct cm_conn *conn, struct cm_bytes private_data);

/*
 * The worker calls these with the device's lock held. They drop it around
 * cm_report(), after which any ID that they found may be gone.
 */
void cm_receive_req(struct cm_rx *rx);
void cm_receive_mra(struct cm_rx *rx);
void cm_receive_rej(struct cm_rx *rx);
void cm_receive_rep(struct cm_rx *rx);
void cm_receive_rtu(struct cm_rx *rx);
void cm_receive_dreq(struct cm_rx *rx);
void cm_receive_drep(struct cm_rx *rx);
void cm_receive_sidr_req(struct cm_rx *rx);
void cm_receive_sidr_rep(struct cm_rx *rx);
void cm_receive_lap(struct cm_rx *rx);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What a connection has on the card, and the code that drives it. sdp.h has the locking. */
#ifndef SDP_LINK_H
#define SDP_LINK_H

#include "sdp.h"

#include <linof/fmr_pool.h>
#include <linof/sa.h>
#include <linux/irq_poll.h>
#include <rdma/ib_cm.h>

#include "credits.h"

/* The send queue holds messages, one batch of reads, a probe and one registration. */
#define SDP_SLOTS		32
#define SDP_READS		19
#define SDP_READ_SGES		14
#define SDP_SLOT_SIZE		128

/* The most that is pinned, and advertised, at a time. */
#define SDP_MAX_PIN		SZ_1M

/* How long a peer or the card may take over something that needs no program's help. */
#define SDP_ANSWER_TIMEOUT	(30 * HZ)

struct sdp_device {
	struct ib_device *ib;
	struct list_head node;		/* under sdp_devices_lock, as is @listens */
	struct xarray listens;		/* CM IDs, by port number */
	struct list_head links;		/* under device.c's spinlock, as is @leaving */
	bool leaving;
	atomic_t next_vector;
	atomic_t ousted;		/* such links that still have their buffers */
	bool active[];			/* by port number */
};

/* What a link's work item is told, in the order in which it attends to them. */
enum sdp_event {
	/* The timers come first, so that they can index an array. */
	SDP_EV_UNCORK,		/* a part-filled buffer has waited long enough */
	SDP_EV_UPDATE,		/* so has an SDP_UPDATE_LATER */
	SDP_EV_TRIM,		/* frees spare send buffers */
	SDP_EV_IDLE,		/* probes a peer that has been silent */
	SDP_EV_ORPHAN,		/* ends a closed socket that makes no progress */
	SDP_EV_STALL,		/* data has had no credit for TCP_USER_TIMEOUT */
	SDP_EV_HALF_OPEN,	/* a caller has had long enough to send its RTU */
	SDP_TIMERS,
	SDP_EV_ADDRESS = SDP_TIMERS,
	SDP_EV_PATH,
	SDP_EV_REP,
	SDP_EV_STALE,		/* a REJ, since the peer knows our queue pair from an earlier life */
	SDP_EV_OUSTED,		/* the listener has given its place to another caller */
	SDP_EV_RTU,
	SDP_EV_GROW,		/* SO_RCVBUF allows more receive buffers */
	SDP_EV_PORT_DOWN,
	SDP_EV_HANG_UP,		/* a DREQ or a REJ */
	SDP_EV_NO_ANSWER,
	SDP_EV_REMOVED,
	SDP_EVENTS
};

struct sdp_timer {
	struct timer_list timer;
	struct sdp_link *link;
};

/* A message in the send queue: in @buf, or if it is small, in the link's own page. */
struct sdp_slot {
	struct ib_send_wr wr;
	struct ib_sge sge;
	struct ib_cqe cqe;
	struct sdp_buf *buf;
	u8 mid;
};

/* Control messages that wait for a credit. */
struct sdp_owed {
	u32 read_bytes;
	bool send_sm;
	bool cancel;
	bool buf_size;
	bool disconn;
	bool update;
};

/* Our SrcAvail. */
struct sdp_loan {
	struct linof_fmr_mapping mapping;
	u32 seq;
	u32 left;	/* bytes that the peer has not read */
	bool open;	/* it may still read them */
};

struct sdp_link {
	struct kref kref;
	struct sdp_sock *ssk;		/* held */
	struct sdp_device *dev;
	struct list_head node;
	bool open;			/* the peer's queue pair is ready too */
	bool closed;			/* parted from the socket; only @closer acts on it now */
	bool ousted;			/* set under the listener's backlog_lock */
	wait_queue_head_t wait;

	/* Callbacks store what they bring, then set a bit of @events. */
	unsigned long events;
	struct work_struct event_work;
	struct sdp_timer timers[SDP_TIMERS];
	struct linof_addr addr;
	struct linof_sa_lookup lookup;
	struct sa_path_rec path;
	int status;
	struct sdp_hello hello_ack;
	const char *hello_ack_fault;
	bool cm_done;			/* no DREP is to be waited for */

	struct ib_cm_id *cm_id;
	struct list_head caller;	/* handshake.c's list of calls to this host */
	u32 psn;
	u16 stale_rejects;
	struct ib_pd *pd;		/* of its own, so that no other peer can use its keys */
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct irq_poll poll;
	u8 reads_served;
	u8 reads_issued;
	u8 read_sges;
	u32 max_message;		/* that both sides' buffers hold */

	struct sdp_credits credits;
	struct list_head posted;	/* receive buffers, oldest first */
	struct ib_cqe recv_cqe;

	struct sdp_slot slots[SDP_SLOTS];
	u32 slots_used;			/* these three count from the start, and wrap */
	u32 slots_signalled;
	u32 slots_done;
	u8 *small;
	u64 small_dma;
	struct sdp_owed owed;
	bool disconn_posted;
	bool disconn_delivered;
	struct ib_cqe *abort_cqe;	/* of an AbortConn that is on its way */

	struct ib_cqe probe_cqe;
	bool probing;
	u32 received_at_idle;
	u64 posted_at_orphan;
	bool stalled;

	struct linof_fmr_pool *pool;	/* made for the first loan */
	u32 max_loan;
	struct sdp_loan loan;
	struct ib_cqe read_cqe;
	bool reading;

	struct work_struct closer;
	struct delayed_work farewell;	/* enabled only while a DREP is awaited */
	struct completion silenced;	/* the card has let go of all memory */
};

static inline struct sdp_link *sdp_cq_link(const struct ib_cq *cq)
{
	return cq->cq_context;
}

/* device.c */
extern struct mutex sdp_devices_lock;
int sdp_devices_init(void);
void sdp_devices_exit(void);
int sdp_devices_listen(struct sdp_sock *ssk);
void sdp_devices_unlisten(struct sdp_sock *ssk);
struct sdp_device *sdp_device_for(struct linof_addr *addr);
bool sdp_device_add_link(struct sdp_link *link);
void sdp_device_remove_link(struct sdp_link *link);

/* link.c */
struct sdp_link *sdp_link_create(struct sdp_sock *ssk, struct sdp_device *dev,
				 const struct linof_addr *addr);
int sdp_link_create_queues(struct sdp_link *link);
int sdp_link_replace_qp(struct sdp_link *link);
int sdp_link_start(struct sdp_link *link, const struct sdp_hello *peer);
void sdp_link_note(struct sdp_link *link, enum sdp_event event);
void sdp_link_set_timer(struct sdp_link *link, enum sdp_event timer, unsigned long delay);
void sdp_link_post(struct sdp_link *link, const struct ib_send_wr *wr);
bool sdp_link_wait(struct sdp_link *link, bool (*done)(struct sdp_link *link), int task_state,
		   long timeout);
void sdp_link_insist(struct sdp_link *link, bool (*done)(struct sdp_link *link));
void sdp_link_close(struct sdp_link *link);
void sdp_link_expect_no_drep(struct sdp_link *link);
void sdp_link_put(struct sdp_link *link);
struct sdp_buf *sdp_buf_alloc(const struct sdp_sock *ssk);
void sdp_buf_free(struct sdp_buf *buf);
void sdp_bufs_free(struct list_head *bufs);

static inline void sdp_link_start_timer(struct sdp_link *link, enum sdp_event timer,
					unsigned long delay)
{
	if (!timer_pending(&link->timers[timer].timer))
		sdp_link_set_timer(link, timer, delay);
}

/* handshake.c */
int sdp_handshake_call(struct sdp_sock *ssk, const struct sdp_endpoint *to);
void sdp_handshake_step(struct sdp_link *link, enum sdp_event event);
void sdp_handshake_forget(struct sdp_link *link);
void sdp_handshake_cancel(struct sdp_link *link);
int sdp_handshake_request(struct ib_cm_id *id, const struct ib_cm_event *event);

/* conn.c */
bool sdp_conn_advance(struct sdp_sock *ssk, enum sdp_input input);
void sdp_conn_end(struct sdp_sock *ssk, int err);
void sdp_conn_abort(struct sdp_sock *ssk, int err);
void sdp_conn_reset_by_peer(struct sdp_sock *ssk);
void sdp_conn_violated(struct sdp_sock *ssk, const char *fault);
void sdp_conn_shut_down(struct sdp_sock *ssk);
void sdp_conn_watch_idle(struct sdp_sock *ssk);
void sdp_conn_watch_orphan(struct sdp_sock *ssk);
void sdp_conn_poll(struct sdp_link *link);
void sdp_conn_event(struct sdp_link *link, enum sdp_event event);

/* tx.c */
int sdp_tx_start(struct sdp_link *link);
void sdp_tx_stop(struct sdp_link *link);
void sdp_tx_run(struct sdp_sock *ssk);
bool sdp_tx_can_offer(struct sdp_link *link);
void sdp_tx_offer(struct sdp_link *link, struct sdp_msg *msg, const u8 *payload,
		  struct linof_wr_chain *chain);
void sdp_tx_abort(struct sdp_link *link);
bool sdp_tx_stalled_too_long(struct sdp_link *link);
void sdp_tx_probe(struct sdp_link *link);
struct sdp_buf *sdp_tx_get_buf(struct sdp_sock *ssk);
void sdp_tx_put_buf(struct sdp_sock *ssk, struct sdp_buf *buf);
void sdp_tx_trim(struct sdp_sock *ssk);
void sdp_tx_purge(struct sdp_sock *ssk);

/* rx.c */
int sdp_rx_start(struct sdp_link *link);
void sdp_rx_stop(struct sdp_link *link);
void sdp_rx_enqueue(struct sdp_sock *ssk, struct sdp_buf *buf);
void sdp_rx_consume(struct sdp_sock *ssk, u32 bytes);
void sdp_rx_grow(struct sdp_link *link);
void sdp_rx_purge(struct sdp_sock *ssk);

/* source.c */
size_t sdp_source_lend(struct sdp_sock *ssk, struct iov_iter *from, bool *again);
const char *sdp_source_answered(struct sdp_link *link, const struct sdp_msg *msg);

/* sink.c */
void sdp_sink_offered(struct sdp_link *link, const struct sdp_msg *msg);
void sdp_sink_decline(struct sdp_sock *ssk);
bool sdp_sink_suits(const struct sdp_sock *ssk, const struct iov_iter *to);
size_t sdp_sink_fetch(struct sdp_sock *ssk, struct iov_iter *to);
void sdp_sink_fetch_some(struct sdp_sock *ssk);

/* pin.c */
struct sdp_pin {
	struct sdp_link *link;		/* held */
	struct sg_table table;
	enum dma_data_direction direction;
	struct page **pages;		/* NULL for the kernel's own memory */
	unsigned int page_count;
	u32 bytes;
};

int sdp_fault_in(struct sdp_sock *ssk, const struct iov_iter *iter, size_t bytes);
int sdp_pin_user(struct sdp_pin *pin, struct sdp_sock *ssk, const struct iov_iter *iter, u32 most);
int sdp_pin_buf(struct sdp_pin *pin, struct sdp_link *link, struct sdp_buf *buf, u32 bytes);
bool sdp_unpin(struct sdp_pin *pin);

#endif

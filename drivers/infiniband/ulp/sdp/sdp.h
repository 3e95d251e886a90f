/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A socket (struct sdp_sock) holds what the program sees: addresses, options and
 * queued bytes. Its link (link.h) holds what a connection has on the card. The
 * two part when the connection ends, so unread bytes outlive the card.
 *
 * The socket lock guards both, unless a member says otherwise. Completions are
 * handled in a bottom half, or by the lock's owner as it lets go, so nothing
 * that they lead to may sleep. No page fault is waited for with the lock or a link
 * held: the page may be on a disk that waits for this card's restart, and that for us.
 *
 * Lock order: a listener, one of its connections, sdp_devices_lock, spinlocks.
 */
#ifndef SDP_H
#define SDP_H

#undef pr_fmt
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linof/addr.h>
#include <linux/sizes.h>
#include <net/sock.h>
#include <uapi/linof/sdp.h>

#include "state.h"
#include "wire.h"

/* Together with the queues, these keep an idle connection under 256 KiB. */
#define SDP_BUF_SIZE	SZ_16K
#define SDP_RECV_BUFS	12

/* How long a closed socket waits for a peer that takes nothing. */
#define SDP_ORPHAN_SECONDS	60

struct sdp_device;
struct sdp_link;

/* One message's memory. It is mapped for DMA only while the card has it. */
struct sdp_buf {
	struct list_head node;
	u8 *data;
	u64 dma;
	u32 head;	/* the stream's bytes are from here... */
	u32 tail;	/* ...to here */
	bool urgent;	/* sending: the last byte is, so nothing may be added */
	bool extra;	/* receiving: not one of the link's SDP_RECV_BUFS */
};

enum sdp_option {
	SDP_OPT_NODELAY,
	SDP_OPT_CORK,
	SDP_OPT_KEEPIDLE,
	SDP_OPT_LINGER2,
	SDP_OPT_USER_TIMEOUT,
	SDP_OPT_NOTSENT_LOWAT,
	SDP_OPT_ZCOPY_THRESH,
	SDP_OPT_FREEBIND,
	SDP_OPT_NO_PORT,
	SDP_OPT_V6ONLY,
	/* The rest are only remembered. */
	SDP_OPT_KEEPINTVL,
	SDP_OPT_KEEPCNT,
	SDP_OPT_MAXSEG,
	SDP_OPT_QUICKACK,
	SDP_OPT_DEFER_ACCEPT,
	SDP_OPT_SYNCNT,
	SDP_OPT_WINDOW_CLAMP,
	SDP_OPT_FASTOPEN,
	SDP_OPT_TOS,
	SDP_OPT_TTL,
	SDP_OPT_TCLASS,
	SDP_OPT_HOPS,
	SDP_OPTIONS
};

enum sdp_counter {
	SDP_ACTIVE_OPENS,
	SDP_PASSIVE_OPENS,
	SDP_LISTEN_OVERFLOWS,
	SDP_OUSTED_HANDSHAKES,
	SDP_REFUSED_REQUESTS,
	SDP_STALE_REJECTS,
	SDP_RX_BYTES,
	SDP_TX_BYTES,
	SDP_RX_ZCOPY,
	SDP_TX_ZCOPY,
	SDP_ZCOPY_DECLINED,
	SDP_ZCOPY_CANCELLED,
	SDP_PINS_REFUSED,
	SDP_PROBES,
	SDP_IGNORED_MESSAGES,
	SDP_PROTOCOL_ERRORS,
	SDP_COUNTERS
};

struct sdp_counters {
	u64 of[SDP_COUNTERS];
};

/* An IPv4 address is mapped, also in an IPv4 socket. */
struct sdp_endpoint {
	struct in6_addr ip;
	u16 port;
};

enum sdp_urgency {
	SDP_URGENT_NONE,
	SDP_URGENT_UNREAD,
	SDP_URGENT_READ,	/* the byte has been taken, but its mark is still ahead */
};

/* Positions count the stream's bytes from 0. */
struct sdp_rx {
	struct list_head queue;
	u32 queued_bufs;
	u32 extra_bufs;		/* among those */
	u64 received;
	u64 consumed;
	u64 zcopy_bytes;
	bool full;		/* the peer can send no more until something is read */
	enum sdp_urgency urgency;
	u8 urgent_byte;
	u64 mark;
	/* What is left of the peer's SrcAvail, which follows the queue. */
	u32 offered;
	u32 rkey;
	u64 address;
	bool fetching;		/* a reader is waiting for its RDMA Read */
	bool withdrawn;		/* a cancel came meanwhile */
};

struct sdp_tx {
	struct list_head queue;	/* not posted yet */
	struct list_head spares;
	u32 spare_bufs;
	u64 written;
	u64 posted;
	u32 in_flight;		/* bytes in buffers that the card has */
	u64 zcopy_bytes;
	bool hold;		/* more is coming, so a part-filled buffer waits */
	bool lending;		/* one writer offers its memory, and the others wait */
	u8 failed_loans;	/* in a row */
	u8 loans_to_skip;
};

struct sdp_sock {
	struct sock sk;
	/* A connection inherits these from its listener. */
	int options[SDP_OPTIONS];
	bool ipv6;			/* the form of its addresses */
	struct sdp_counters __percpu *counters;
	struct mem_cgroup *memcg;	/* held; of the process that made the socket */

	struct_group(own,
		struct sdp_endpoint local;
		struct sdp_endpoint remote;
		struct hlist_node bound;	/* these two belong to ports.c */
		struct hlist_node listening;
		struct sdp_link *link;
		bool completions_wait;		/* under sk_lock.slock */
		char device[IB_DEVICE_NAME_MAX + 4];
		struct sdp_rx rx;
		struct sdp_tx tx;

		spinlock_t backlog_lock;	/* for these six and sk_ack_backlog */
		bool accepting;
		unsigned long ousted_at;	/* when a half-open connection last made way */
		struct list_head half_open;	/* counted in sk_ack_backlog too */
		struct list_head backlog;
		struct list_head sibling;	/* in one of those, under the listener's lock */
		unsigned long enqueued_at;	/* likewise */
		struct sdp_sock *listener;	/* held while this socket is half open */
	);
};

static inline struct sdp_sock *sdp_sk(const struct sock *sk)
{
	return container_of(sk, struct sdp_sock, sk);
}

static inline bool sdp_in_state(const struct sdp_sock *ssk, unsigned int states)
{
	return BIT(READ_ONCE(ssk->sk.sk_state)) & states;
}

/* Whether the connection that had this sk_disconnects has outlasted a time without the lock. */
static inline bool sdp_still_linked(const struct sdp_sock *ssk, int connection)
{
	return ssk->link && ssk->sk.sk_disconnects == connection;
}

static inline void sdp_count(struct sdp_sock *ssk, enum sdp_counter counter, u64 amount)
{
	this_cpu_add(ssk->counters->of[counter], amount);
}

/* main.c */
extern unsigned int sdp_zcopy_thresh;
extern unsigned int sdp_zcopy_wait_ms;
extern unsigned int sdp_probe_interval;
extern struct workqueue_struct *sdp_event_wq;
extern struct workqueue_struct *sdp_closing_wq;

/* socket.c */
extern struct proto sdp_proto;
int sdp_create(struct net *net, struct socket *sock, int family, int protocol, int kern);
void sdp_sock_init(struct sdp_sock *ssk);
void sdp_sock_abandon(struct sdp_sock *ssk);

/* address.c */
int sdp_bind(struct socket *sock, struct sockaddr_unsized *addr, int len);
int sdp_getname(struct socket *sock, struct sockaddr *addr, int peer);
int sdp_parse_destination(struct sdp_sock *ssk, const struct sockaddr_unsized *addr, int len,
			  struct sdp_endpoint *to);
void sdp_forget_source(struct sdp_sock *ssk);

/* ports.c */
int sdp_port_bind(struct sdp_sock *ssk, u16 port);
void sdp_port_share(struct sdp_sock *ssk);
void sdp_port_release(struct sdp_sock *ssk);
int sdp_port_listen(struct sdp_sock *ssk);
bool sdp_port_unlisten(struct sdp_sock *ssk);
struct sdp_sock *sdp_port_find_listener(const struct linof_addr *addr, u16 port, u16 peer_port);
void sdp_port_each_listened(void (*visit)(struct sdp_device *dev, u16 port),
			    struct sdp_device *dev);
void sdp_port_each_bound(struct net *net, void (*visit)(struct sdp_sock *ssk, void *context),
			 void *context);

static inline bool sdp_port_is_bound(const struct sdp_sock *ssk)
{
	return !hlist_unhashed_lockless(&ssk->bound);
}

/* listen.c */
int sdp_listen(struct socket *sock, int backlog);
int sdp_accept(struct socket *sock, struct socket *new, struct proto_accept_arg *arg);
void sdp_listen_stop(struct sdp_sock *listener);
struct sdp_sock *sdp_listen_spawn(struct sdp_sock *listener, const struct in6_addr *peer);
bool sdp_listen_enqueue(struct sdp_sock *listener, struct sdp_sock *child);
void sdp_listen_admit(struct sdp_sock *child);
void sdp_listen_drop(struct sdp_sock *child);

/* options.c */
void sdp_options_init(struct sdp_sock *ssk);
int sdp_setsockopt(struct socket *sock, int level, int name, sockptr_t value, unsigned int len);
int sdp_getsockopt(struct socket *sock, int level, int name, char __user *value, int __user *len);

/* sendmsg.c */
int sdp_sendmsg(struct socket *sock, struct msghdr *msg, size_t len);
void sdp_write_space(struct sock *sk);
void sdp_push(struct sdp_sock *ssk);

/* recvmsg.c */
int sdp_recvmsg(struct socket *sock, struct msghdr *msg, size_t len, int flags);
bool sdp_readable(const struct sdp_sock *ssk);
bool sdp_at_mark(const struct sdp_sock *ssk);
int sdp_unread(const struct sdp_sock *ssk);

/* proc.c */
int sdp_proc_init(void);
void sdp_proc_exit(void);
struct sdp_counters __percpu *sdp_counters_of(struct net *net);

#endif

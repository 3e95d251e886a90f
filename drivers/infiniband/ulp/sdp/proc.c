// SPDX-License-Identifier: GPL-2.0
/* /proc/net/sdp and /proc/net/sdpstats, for each namespace. */
#include "sdp.h"

#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <net/netns/generic.h>

static const char *const counter_names[SDP_COUNTERS] = {
	[SDP_ACTIVE_OPENS]	= "active_opens",
	[SDP_PASSIVE_OPENS]	= "passive_opens",
	[SDP_LISTEN_OVERFLOWS]	= "listen_overflows",
	[SDP_OUSTED_HANDSHAKES]	= "ousted_handshakes",
	[SDP_REFUSED_REQUESTS]	= "refused_requests",
	[SDP_STALE_REJECTS]	= "stale_rejects",
	[SDP_RX_BYTES]		= "rx_bytes",
	[SDP_TX_BYTES]		= "tx_bytes",
	[SDP_RX_ZCOPY]		= "rx_zcopy",
	[SDP_TX_ZCOPY]		= "tx_zcopy",
	[SDP_ZCOPY_DECLINED]	= "zcopy_declined",
	[SDP_ZCOPY_CANCELLED]	= "zcopy_cancelled",
	[SDP_PINS_REFUSED]	= "pins_refused",
	[SDP_PROBES]		= "probes",
	[SDP_IGNORED_MESSAGES]	= "ignored_messages",
	[SDP_PROTOCOL_ERRORS]	= "protocol_errors",
};

struct sdp_net {
	struct sdp_counters __percpu *counters;
};

static unsigned int net_id;

struct sdp_counters __percpu *sdp_counters_of(struct net *net)
{
	return ((struct sdp_net *)net_generic(net, net_id))->counters;
}

static void show_endpoint(struct seq_file *file, const struct sdp_sock *ssk,
			  const struct sdp_endpoint *end)
{
	if (!ssk->ipv6)
		seq_printf(file, "%pI4:%u ", &end->ip.s6_addr32[3], end->port);
	else
		seq_printf(file, "[%pI6c]:%u ", &end->ip, end->port);
}

/* A busy socket's numbers are read while they change. */
static void show_socket(struct sdp_sock *ssk, void *context)
{
	const struct sdp_rx *rx = &ssk->rx;
	const struct sdp_tx *tx = &ssk->tx;
	bool linked = READ_ONCE(ssk->link);
	u32 bufs = (linked ? SDP_RECV_BUFS + rx->extra_bufs : rx->queued_bufs) + tx->spare_bufs;
	struct seq_file *file = context;
	struct sock *sk = &ssk->sk;
	u8 state = READ_ONCE(sk->sk_state);
	s64 unread = state == TCP_LISTEN ? READ_ONCE(sk->sk_ack_backlog) : rx->received - rx->consumed;

	show_endpoint(file, ssk, &ssk->local);
	show_endpoint(file, ssk, &ssk->remote);
	seq_printf(file, "%s %u %llu %lld %lld %llu %llu %llu %llu %u %s\n", sdp_state_name(state),
		   from_kuid_munged(file->file->f_cred->user_ns, sk->sk_uid), (u64)sock_i_ino(sk),
		   max(unread, 0), max_t(s64, tx->written - tx->posted + tx->in_flight, 0),
		   rx->received, tx->written, rx->zcopy_bytes, tx->zcopy_bytes,
		   bufs * SDP_BUF_SIZE + READ_ONCE(sk->sk_wmem_queued), linked ? ssk->device : "-");
}

static int show_sockets(struct seq_file *file, void *unused)
{
	seq_puts(file, "local remote state uid inode rx_queue tx_queue rx_bytes tx_bytes rx_zcopy tx_zcopy memory device\n");
	sdp_port_each_bound(seq_file_single_net(file), show_socket, file);
	return 0;
}

static int show_counters(struct seq_file *file, void *unused)
{
	struct sdp_counters __percpu *counters = sdp_counters_of(seq_file_single_net(file));

	for (unsigned int i = 0; i < SDP_COUNTERS; i++) {
		u64 sum = 0;
		int cpu;

		for_each_possible_cpu(cpu)
			sum += per_cpu_ptr(counters, cpu)->of[i];
		seq_printf(file, "%s %llu\n", counter_names[i], sum);
	}
	return 0;
}

static int __net_init enter_net(struct net *net)
{
	struct sdp_net *ours = net_generic(net, net_id);

	ours->counters = alloc_percpu(struct sdp_counters);
	if (!ours->counters)
		return -ENOMEM;
	if (!proc_create_net_single("sdp", 0444, net->proc_net, show_sockets, NULL))
		goto free_counters;
	if (proc_create_net_single("sdpstats", 0444, net->proc_net, show_counters, NULL))
		return 0;

	remove_proc_entry("sdp", net->proc_net);
free_counters:
	free_percpu(ours->counters);
	return -ENOMEM;
}

static void __net_exit leave_net(struct net *net)
{
	remove_proc_entry("sdpstats", net->proc_net);
	remove_proc_entry("sdp", net->proc_net);
	free_percpu(sdp_counters_of(net));
}

static struct pernet_operations net_ops = {
	.init = enter_net,
	.exit = leave_net,
	.id = &net_id,
	.size = sizeof(struct sdp_net),
};

int sdp_proc_init(void)
{
	return register_pernet_subsys(&net_ops);
}

void sdp_proc_exit(void)
{
	unregister_pernet_subsys(&net_ops);
}

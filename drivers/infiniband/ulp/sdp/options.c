// SPDX-License-Identifier: GPL-2.0
/* Socket options. Those that tune TCP or IP and mean nothing here are checked and remembered. */
#include "link.h"

#include <net/tcp.h>

#define CONGESTION_NAME	"sdp"

#define FLAG(level, name)		{ (level), (name), 0, 1, true }
#define NUMBER(level, name, min, max)	{ (level), (name), (min), (max), false }

static const struct option {
	int level;
	int name;
	int min;
	int max;
	bool is_flag;
} options[SDP_OPTIONS] = {
	[SDP_OPT_NODELAY]	= FLAG(SOL_TCP, TCP_NODELAY),
	[SDP_OPT_CORK]		= FLAG(SOL_TCP, TCP_CORK),
	[SDP_OPT_KEEPIDLE]	= NUMBER(SOL_TCP, TCP_KEEPIDLE, 1, MAX_TCP_KEEPIDLE),
	[SDP_OPT_LINGER2]	= NUMBER(SOL_TCP, TCP_LINGER2, INT_MIN, INT_MAX),
	[SDP_OPT_USER_TIMEOUT]	= NUMBER(SOL_TCP, TCP_USER_TIMEOUT, 0, INT_MAX),
	[SDP_OPT_NOTSENT_LOWAT]	= NUMBER(SOL_TCP, TCP_NOTSENT_LOWAT, INT_MIN, INT_MAX),
	[SDP_OPT_ZCOPY_THRESH]	= NUMBER(SOL_TCP, SDP_ZCOPY_THRESH, 0, INT_MAX),
	[SDP_OPT_FREEBIND]	= FLAG(SOL_IP, IP_FREEBIND),
	[SDP_OPT_NO_PORT]	= FLAG(SOL_IP, IP_BIND_ADDRESS_NO_PORT),
	[SDP_OPT_V6ONLY]	= FLAG(SOL_IPV6, IPV6_V6ONLY),
	[SDP_OPT_KEEPINTVL]	= NUMBER(SOL_TCP, TCP_KEEPINTVL, 1, MAX_TCP_KEEPINTVL),
	[SDP_OPT_KEEPCNT]	= NUMBER(SOL_TCP, TCP_KEEPCNT, 1, MAX_TCP_KEEPCNT),
	[SDP_OPT_MAXSEG]	= NUMBER(SOL_TCP, TCP_MAXSEG, 0, MAX_TCP_WINDOW),
	[SDP_OPT_QUICKACK]	= FLAG(SOL_TCP, TCP_QUICKACK),
	[SDP_OPT_DEFER_ACCEPT]	= NUMBER(SOL_TCP, TCP_DEFER_ACCEPT, INT_MIN, INT_MAX),
	[SDP_OPT_SYNCNT]	= NUMBER(SOL_TCP, TCP_SYNCNT, 1, MAX_TCP_SYNCNT),
	[SDP_OPT_WINDOW_CLAMP]	= NUMBER(SOL_TCP, TCP_WINDOW_CLAMP, INT_MIN, INT_MAX),
	[SDP_OPT_FASTOPEN]	= NUMBER(SOL_TCP, TCP_FASTOPEN, 0, INT_MAX),
	[SDP_OPT_TOS]		= NUMBER(SOL_IP, IP_TOS, INT_MIN, INT_MAX),
	[SDP_OPT_TTL]		= NUMBER(SOL_IP, IP_TTL, -1, U8_MAX),
	[SDP_OPT_TCLASS]	= NUMBER(SOL_IPV6, IPV6_TCLASS, -1, U8_MAX),
	[SDP_OPT_HOPS]		= NUMBER(SOL_IPV6, IPV6_UNICAST_HOPS, -1, U8_MAX),
};

/* What -1 stands for. */
static int usual_header_field(const struct sdp_sock *ssk, enum sdp_option option)
{
	if (option == SDP_OPT_TTL)
		return READ_ONCE(sock_net(&ssk->sk)->ipv4.sysctl_ip_default_ttl);
	return option == SDP_OPT_HOPS ? IPV6_DEFAULT_HOPLIMIT : 0;
}

void sdp_options_init(struct sdp_sock *ssk)
{
	const struct net *net = sock_net(&ssk->sk);
	int *values = ssk->options;

	values[SDP_OPT_KEEPIDLE] = clamp(READ_ONCE(net->ipv4.sysctl_tcp_keepalive_time) / HZ, 1,
					 MAX_TCP_KEEPIDLE);
	values[SDP_OPT_KEEPINTVL] = READ_ONCE(net->ipv4.sysctl_tcp_keepalive_intvl) / HZ;
	values[SDP_OPT_KEEPCNT] = READ_ONCE(net->ipv4.sysctl_tcp_keepalive_probes);
	values[SDP_OPT_SYNCNT] = READ_ONCE(net->ipv4.sysctl_tcp_syn_retries);
	values[SDP_OPT_LINGER2] = SDP_ORPHAN_SECONDS;
	values[SDP_OPT_ZCOPY_THRESH] = min_t(unsigned int, READ_ONCE(sdp_zcopy_thresh), INT_MAX);
	values[SDP_OPT_QUICKACK] = 1;
	values[SDP_OPT_TTL] = usual_header_field(ssk, SDP_OPT_TTL);
	values[SDP_OPT_HOPS] = usual_header_field(ssk, SDP_OPT_HOPS);
#if IS_ENABLED(CONFIG_IPV6)
	values[SDP_OPT_V6ONLY] = net->ipv6.sysctl.bindv6only;
#endif
}

static int find(const struct sock *sk, int level, int name)
{
	if (level == SOL_IPV6 && sk->sk_family != AF_INET6_SDP)
		return -ENOPROTOOPT;
	for (int i = 0; i < SDP_OPTIONS; i++)
		if (options[i].level == level && options[i].name == name)
			return i;
	return -ENOPROTOOPT;
}

/* IP's options may be given as one byte. */
static int read_int(int level, sockptr_t from, unsigned int len, int *value)
{
	u8 byte = 0;

	if (len >= sizeof(*value))
		return copy_from_sockptr(value, from, sizeof(*value)) ? -EFAULT : 0;
	if (level != SOL_IP || !len)
		return -EINVAL;
	if (copy_from_sockptr(&byte, from, 1))
		return -EFAULT;
	*value = byte;
	return 0;
}

static int set(struct sdp_sock *ssk, enum sdp_option option, int value)
{
	if (options[option].is_flag)
		value = !!value;
	if (value < options[option].min || value > options[option].max)
		return -EINVAL;
	if (option == SDP_OPT_TTL && !value)
		return -EINVAL;
	if (option == SDP_OPT_V6ONLY && sdp_port_is_bound(ssk))
		return -EINVAL;
	if (option == SDP_OPT_LINGER2)
		value = clamp(value, -1, TCP_FIN_TIMEOUT_MAX / HZ) ?: SDP_ORPHAN_SECONDS;
	if (value == -1 && (option == SDP_OPT_TTL || option == SDP_OPT_HOPS || option == SDP_OPT_TCLASS))
		value = usual_header_field(ssk, option);
	if (option == SDP_OPT_TOS)
		value &= U8_MAX & ~INET_ECN_MASK;
	WRITE_ONCE(ssk->options[option], value);

	if (option == SDP_OPT_KEEPIDLE)
		sdp_conn_watch_idle(ssk);
	if ((option == SDP_OPT_NODELAY && value) || (option == SDP_OPT_CORK && !value))
		sdp_push(ssk);
	if (option == SDP_OPT_USER_TIMEOUT || option == SDP_OPT_NOTSENT_LOWAT)
		sdp_tx_run(ssk);
	return 0;
}

/* The kernel keeps this one to its own internet sockets. */
static int set_reuseport(struct sock *sk, sockptr_t from, unsigned int len)
{
	int value, err = read_int(SOL_SOCKET, from, len, &value);

	if (err)
		return err;
	lock_sock(sk);
	sk->sk_reuseport = !!value;
	release_sock(sk);
	return 0;
}

static int set_congestion(sockptr_t from, unsigned int len)
{
	char name[TCP_CA_NAME_MAX] = "";

	if (!len)
		return -EINVAL;
	if (strncpy_from_sockptr(name, from, min_t(size_t, len, sizeof(name) - 1)) < 0)
		return -EFAULT;
	return strcmp(name, CONGESTION_NAME) ? -ENOENT : 0;
}

int sdp_setsockopt(struct socket *sock, int level, int name, sockptr_t from, unsigned int len)
{
	struct sock *sk = sock->sk;
	int option, value, err;

	if (level == SOL_SOCKET)
		return name == SO_REUSEPORT ? set_reuseport(sk, from, len) :
					      sock_setsockopt(sock, level, name, from, len);
	if (level == SOL_TCP && name == TCP_CONGESTION)
		return set_congestion(from, len);
	option = find(sk, level, name);
	err = option < 0 ? option : read_int(level, from, len, &value);
	if (err)
		return err;
	lock_sock(sk);
	err = set(sdp_sk(sk), option, value);
	release_sock(sk);
	return err;
}

static int segment_size(const struct sdp_sock *ssk)
{
	if (ssk->link && ssk->link->max_message)
		return ssk->link->max_message - SDP_HEADER_SIZE;
	return ssk->options[SDP_OPT_MAXSEG] ?: TCP_MSS_DEFAULT;
}

static void describe(const struct sdp_sock *ssk, struct tcp_info *info)
{
	info->tcpi_state = ssk->sk.sk_state;
	if (ssk->sk.sk_state == TCP_LISTEN) {
		info->tcpi_unacked = READ_ONCE(ssk->sk.sk_ack_backlog);
		info->tcpi_sacked = ssk->sk.sk_max_ack_backlog;
		return;
	}
	info->tcpi_snd_mss = segment_size(ssk);
	info->tcpi_rcv_mss = SDP_BUF_SIZE - SDP_HEADER_SIZE;
	info->tcpi_bytes_received = ssk->rx.received;
	info->tcpi_bytes_sent = ssk->tx.posted;
	info->tcpi_bytes_acked = ssk->tx.posted - ssk->tx.in_flight;
	info->tcpi_notsent_bytes = ssk->tx.written - ssk->tx.posted;
}

union answer {
	int value;
	char name[TCP_CA_NAME_MAX];
	struct tcp_info info;
};

/* Returns the size of the answer. */
static int get(const struct sdp_sock *ssk, int level, int name, union answer *answer)
{
	int option = find(&ssk->sk, level, name);

	if (option >= 0) {
		answer->value = option == SDP_OPT_MAXSEG ? segment_size(ssk) : ssk->options[option];
		return sizeof(answer->value);
	}
	if (level == SOL_TCP && name == TCP_INFO) {
		describe(ssk, &answer->info);
		return sizeof(answer->info);
	}
	if (level == SOL_TCP && name == TCP_CONGESTION) {
		strscpy(answer->name, CONGESTION_NAME);
		return sizeof(answer->name);
	}
	if (level == SOL_IP && name == IP_OPTIONS)
		return 0;
	if (level == SOL_TCP || level == SOL_IP || ssk->sk.sk_family == AF_INET6_SDP)
		return -ENOPROTOOPT;
	return -EOPNOTSUPP;
}

int sdp_getsockopt(struct socket *sock, int level, int name, char __user *to, int __user *len)
{
	union answer answer;
	int room, size;

	if (get_user(room, len))
		return -EFAULT;
	if (room < 0)
		return -EINVAL;
	memset(&answer, 0, sizeof(answer));
	lock_sock(sock->sk);
	size = get(sdp_sk(sock->sk), level, name, &answer);
	release_sock(sock->sk);
	if (size < 0)
		return size;
	size = min(size, room);
	return copy_to_user(to, &answer, size) ? -EFAULT : put_user(size, len);
}

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_LINUX_NET_H
#define LINOF_COMPAT_LINUX_NET_H

#include_next <linux/net.h>

#ifndef KERNEL_HAS_SOCKADDR_UNSIZED
#define sockaddr_unsized	sockaddr
#endif

/* A bit that nothing reads: such a kernel keeps the options of SOL_SOCKET to itself. */
#ifndef KERNEL_HAS_SOCK_CUSTOM_SOCKOPT
#define SOCK_CUSTOM_SOCKOPT	(BITS_PER_LONG - 1)
#endif

#ifdef KERNEL_HAS_PROTO_ACCEPT_ARG
#define compat_adapt_accept(...)
#define compat_op_accept(fn)	.accept = fn
#else
struct proto_accept_arg {
	int flags;
	bool kern;
};

#define compat_adapt_accept(fn)								\
static int fn##_compat(struct socket *sock, struct socket *new, int flags, bool kern)	\
{											\
	return fn(sock, new, &(struct proto_accept_arg){ flags, kern });		\
}
#define compat_op_accept(fn)	.accept = fn##_compat
#endif

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_NET_ADDRCONF_H
#define LINOF_COMPAT_NET_ADDRCONF_H

#include_next <net/addrconf.h>

/* IPv6 may be a module in a kernel that has the stub. */
#ifdef KERNEL_HAS_IPV6_STUB
#include <net/ipv6_stubs.h>

#define ip6_dst_lookup_flow	ipv6_stub->ipv6_dst_lookup_flow
#endif

#endif

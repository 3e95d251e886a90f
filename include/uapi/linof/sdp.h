/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* What programs need in order to use SDP sockets. The numbers are OFED's. */
#ifndef UAPI_LINOF_SDP_H
#define UAPI_LINOF_SDP_H

/*
 * socket(AF_INET_SDP, SOCK_STREAM, 0) takes the place of an AF_INET socket, and
 * AF_INET6_SDP that of an AF_INET6 one. Addresses are those of TCP.
 *
 * Without ib_sdp, socket() fails with EAFNOSUPPORT. Linux also knows 28 as
 * AF_MPLS and would load that module, so test for SDP with AF_INET_SDP.
 */
#define AF_INET_SDP		27
#define AF_INET6_SDP		28

/*
 * An int at level IPPROTO_TCP: blocking writes of at least this many bytes are
 * read by the peer straight from the caller's memory. 0 means never.
 */
#define SDP_ZCOPY_THRESH	80

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The SA messages that this module sends and reads (IBA volume 1, chapter 15). */
#ifndef SA_MESSAGES_H
#define SA_MESSAGES_H

#include <linof/sa.h>

#define SA_LINK_LOCAL_PREFIX	0xfe80000000000000ULL

static inline bool sa_gid_is_link_local(const union ib_gid *gid)
{
	return gid->global.subnet_prefix == cpu_to_be64(SA_LINK_LOCAL_PREFIX);
}

static inline bool sa_query_is_routed(const struct linof_sa_query *query)
{
	return query->dgid.global.subnet_prefix != query->sgid.global.subnet_prefix &&
	       !sa_gid_is_link_local(&query->dgid);
}

enum sa_trap {
	SA_TRAP_GID_IN_SERVICE = 64,
	SA_TRAP_GID_OUT_OF_SERVICE = 65,
};

/* The encoders write the whole MAD. Requests get their transaction ID from ib_al. */
void sa_encode_path_get(struct ib_mad *mad, const struct linof_sa_query *query);
void sa_encode_subscription(struct ib_mad *mad, enum sa_trap trap, bool subscribe);
void sa_encode_report_response(struct ib_mad *mad, const struct ib_mad *report);

/* These return 0 or one of the errors of linof_sa_get_path(). */
int sa_decode_path(const struct ib_mad_hdr *reply, size_t length,
		   const struct linof_sa_query *query, struct sa_path_rec *path);
int sa_decode_subscription(const struct ib_mad_hdr *reply, size_t length);

/*
 * Returns 0 for a GID going in or out of service, -ENOMSG for any other notice,
 * and -EPROTO for what is not a Report of a notice.
 */
int sa_decode_report(const struct ib_mad_hdr *report, size_t length, union ib_gid *gid);

#endif

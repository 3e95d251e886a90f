/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One connection attempt and what comes of it: to a GID through ib_cm, or to an
 * IP address through rdma_cm. Call resolve, create_qp and login in that order,
 * and close after any of them.
 */
#ifndef SRP_LINK_H
#define SRP_LINK_H

#include <linof/sa.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#include "iu.h"

struct srp_channel;

/* Where logins by GID go. It outlasts a link, so that a link can redirect. */
struct srp_route {
	struct sa_path_rec path;
	union ib_gid dgid;
	u16 pkey;
	bool have_path;
	u32 cm_qpn;		/* 0: the usual one */
};

enum srp_answer {
	SRP_ANSWER_NONE,
	SRP_ANSWER_OK,
	SRP_ANSWER_REJECTED,
	SRP_ANSWER_SILENCE,
	SRP_ANSWER_ERROR,
};

struct srp_link {
	struct linof_sa_lookup lookup;
	struct ib_cm_id *ib_id;
	struct rdma_cm_id *ip_id;
	struct ib_qp *qp;
	/* The longest that the queue pair takes to give up on a packet. */
	unsigned int give_up_ms;

	/* The first answer to each step; @answer publishes the rest. */
	enum srp_answer answer;
	int status;
	u8 data_len;
	u8 info_len;
	u8 data[64] __aligned(8);
	u8 info[IB_CM_REJ_ARI_LENGTH] __aligned(8);
};

int srp_link_resolve(struct srp_channel *ch, struct srp_why *why);
/* Leaves the queue pair ready to take receives. */
int srp_link_create_qp(struct srp_channel *ch, struct ib_qp_init_attr *attr);
/*
 * Three errors call for a close and another try. -EAGAIN: the channel's route has
 * changed. -ESTALE: the target knows this queue pair's number from an earlier
 * connection. -EMSGSIZE: it takes only shorter requests.
 */
int srp_link_login(struct srp_channel *ch, const struct srp_login *login,
		   struct srp_grant *grant, struct srp_why *why);
/* Afterwards the device is done with all that was posted. */
void srp_link_close(struct srp_channel *ch);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SRP's information units (IUs), to and from bytes. The decoders are the only
 * readers of what a target sends, and check all of it.
 */
#ifndef SRP_IU_H
#define SRP_IU_H

#include <linof/fmr_pool.h>
#include <scsi/srp.h>

#include "options.h"

/* A command with one direct descriptor. */
#define SRP_MIN_IU_LEN		64
#define SRP_MAX_DESCRIPTORS	255
#define SRP_MAX_CDB_LEN		sizeof_field(struct srp_cmd, cdb)
/* Where a command's descriptor list starts. Immediate data starts there too. */
#define SRP_LIST_OFFSET		(sizeof(struct srp_cmd) + \
				 sizeof(struct srp_indirect_buf))
#define SRP_INDIRECT_IU_LEN(n)	(SRP_LIST_OFFSET + \
				 (n) * sizeof(struct srp_direct_buf))

/* What the initiator proposes at login. */
struct srp_login {
	u8 initiator_id[16];
	u8 target_id[16];
	u32 max_iu_len;
	bool immediate;
	bool further_channel;	/* keep the channels that are logged in */
};

/* What the target allows in return. */
struct srp_grant {
	u32 credits;
	u32 max_iu_len;
	bool immediate;
};

/* An IU from the target. Members that its opcode lacks are undefined. */
struct srp_message {
	u8 opcode;
	u8 status;		/* RSP: SCSI status */
	bool has_code;		/* RSP */
	u8 code;		/* RSP: 0, or why a function or IU failed */
	s32 credits;
	u64 tag;
	u32 underflow;		/* RSP: bytes not transferred */
	u32 sense_len;		/* RSP, AER_REQ */
	const u8 *sense;	/* RSP, AER_REQ: points into the IU */
	u64 lun;		/* AER_REQ */
	u32 reason;		/* T_LOGOUT */
};

void srp_login_set_ids(struct srp_login *login,
		       const struct srp_options *options, __be64 port_guid,
		       __be64 node_guid);
void srp_encode_login(struct srp_login_req *iu, const struct srp_login *login);
void srp_encode_ip_login(struct srp_login_req_rdma *iu,
			 const struct srp_login *login);
int srp_decode_grant(const void *data, size_t len, struct srp_grant *grant,
		     struct srp_why *why);
/* Returns -EMSGSIZE if shorter requests might be accepted, and else -ECONNRESET. */
int srp_decode_refusal(const void *data, size_t len, struct srp_why *why);

/*
 * A command starts out without data; one of the three that follow adds it.
 * Encoders return how many bytes of the IU to send.
 */
u32 srp_encode_command(struct srp_cmd *iu, u64 tag, u64 lun, const u8 *cdb,
		       size_t cdb_len);
u32 srp_encode_immediate(struct srp_cmd *iu, u32 data_len);
u32 srp_encode_direct(struct srp_cmd *iu, bool out,
		      const struct linof_fmr *region);
/*
 * The last of @mapping's regions is the descriptor list itself, which is
 * written whole at SRP_LIST_OFFSET. At most @max_inline entries are sent.
 */
u32 srp_encode_indirect(struct srp_cmd *iu, bool out,
			const struct linof_fmr_mapping *mapping,
			u32 max_inline);

u32 srp_encode_task_request(struct srp_tsk_mgmt *iu, u64 tag, u64 lun,
			    u8 function, u64 task_tag);
/* Acknowledges a CRED_REQ or an AER_REQ. */
u32 srp_encode_reply(struct srp_cred_rsp *iu, const struct srp_message *request);

/* Returns NULL, or what is wrong with the IU. */
const char *srp_decode_message(const void *data, u32 len,
			       struct srp_message *message);
const char *srp_logout_reason(u32 reason);

#endif

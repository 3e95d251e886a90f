// SPDX-License-Identifier: GPL-2.0
/* Information units. <scsi/srp.h> has their layouts. */
#include <linux/unaligned.h>
#include <scsi/scsi_common.h>

#include "iu.h"

#define OUI_TOPSPIN		0x0005ad
#define OUI_CISCO		0x001b0d
#define BOTH_FORMATS		(SRP_BUF_FORMAT_DIRECT | SRP_BUF_FORMAT_INDIRECT)
#define RESPONSE_DATA_LEN	4
#define RESPONSE_CODE_OFFSET	3
/* One for a command, and one that is kept for aborting it. */
#define MIN_CREDITS		2

static_assert(SRP_LIST_OFFSET == 68);
static_assert(SRP_MIN_IU_LEN ==
	      sizeof(struct srp_cmd) + sizeof(struct srp_direct_buf));
static_assert(sizeof(struct srp_cred_rsp) == sizeof(struct srp_aer_rsp));

static bool is_topspin(const struct srp_options *options)
{
	u32 oui = options->ioc_guid >> 40;

	return options->topspin_workarounds &&
	       (oui == OUI_TOPSPIN || oui == OUI_CISCO);
}

static void put_port_id(u8 *id, u64 extension, u64 guid, bool guid_first)
{
	put_unaligned_be64(guid_first ? guid : extension, id);
	put_unaligned_be64(guid_first ? extension : guid, id + 8);
}

void srp_login_set_ids(struct srp_login *login,
		       const struct srp_options *options, __be64 port_guid,
		       __be64 node_guid)
{
	bool rev10 = options->io_class == SRP_REV10_IB_IO_CLASS;

	put_port_id(login->target_id, options->id_ext, options->ioc_guid, rev10);
	/* These gateways know an initiator by its node, not by its port. */
	if (is_topspin(options))
		put_port_id(login->initiator_id, 0, be64_to_cpu(node_guid),
			    false);
	else
		put_port_id(login->initiator_id, options->initiator_ext,
			    be64_to_cpu(port_guid), rev10);
}

/* The two forms of the request have the same members in other places. */
#define FILL_LOGIN(form, from) do {					\
	typeof(form) iu_ = (form);					\
	const struct srp_login *login_ = (from);			\
									\
	memset(iu_, 0, sizeof(*iu_));					\
	iu_->opcode = SRP_LOGIN_REQ;					\
	iu_->req_it_iu_len = cpu_to_be32(login_->max_iu_len);		\
	iu_->req_buf_fmt = cpu_to_be16(BOTH_FORMATS);			\
	if (login_->further_channel)					\
		iu_->req_flags |= SRP_MULTICHAN_MULTI;			\
	if (login_->immediate) {					\
		iu_->req_flags |= SRP_IMMED_REQUESTED;			\
		iu_->imm_data_offset = cpu_to_be16(SRP_LIST_OFFSET);	\
	}								\
	memcpy(iu_->initiator_port_id, login_->initiator_id, 16);	\
	memcpy(iu_->target_port_id, login_->target_id, 16);		\
} while (0)

void srp_encode_login(struct srp_login_req *iu, const struct srp_login *login)
{
	FILL_LOGIN(iu, login);
}

void srp_encode_ip_login(struct srp_login_req_rdma *iu,
			 const struct srp_login *login)
{
	FILL_LOGIN(iu, login);
}

int srp_decode_grant(const void *data, size_t len, struct srp_grant *grant,
		     struct srp_why *why)
{
	const struct srp_login_rsp *iu = data;
	s32 credits;

	if (len < sizeof(*iu) || iu->opcode != SRP_LOGIN_RSP)
		return srp_explain(why, -EPROTO,
				   "the service there accepted, but does not speak SRP; check service_id or dest");

	credits = be32_to_cpu(iu->req_lim_delta);
	if (credits < MIN_CREDITS)
		return srp_explain(why, -EPROTO,
				   "the target allows %d requests at a time, and %d are needed",
				   credits, MIN_CREDITS);
	grant->credits = credits;
	grant->immediate = iu->rsp_flags & SRP_LOGIN_RSP_IMMED_SUPP;
	grant->max_iu_len = be32_to_cpu(iu->max_it_iu_len);
	if (grant->max_iu_len < SRP_MIN_IU_LEN)
		return srp_explain(why, -EPROTO,
				   "the target takes requests of %u bytes, and %u are needed",
				   grant->max_iu_len, SRP_MIN_IU_LEN);
	return 0;
}

static const char *refusal_reason(u32 reason)
{
	switch (reason) {
	case SRP_LOGIN_REJ_INSUFFICIENT_RESOURCES:
		return "it lacks resources, or its port is not enabled";
	case SRP_LOGIN_REJ_REQ_IT_IU_LENGTH_TOO_LARGE:
		return "the requests would be too large for it";
	case SRP_LOGIN_REJ_UNABLE_ASSOCIATE_CHANNEL:
		return "it has no such target port; check id_ext and ioc_guid";
	case SRP_LOGIN_REJ_UNSUPPORTED_DESCRIPTOR_FMT:
		return "it does not take both direct and indirect descriptors";
	case SRP_LOGIN_REJ_MULTI_CHANNEL_UNSUPPORTED:
		return "it takes only one channel";
	case SRP_LOGIN_REJ_CHANNEL_LIMIT_REACHED:
		/* ib_srpt gives this to an initiator that has no ACL. */
		return "this initiator is not in its access list, or has too many channels";
	default:
		return "it names no cause; see the target's log";
	}
}

int srp_decode_refusal(const void *data, size_t len, struct srp_why *why)
{
	const struct srp_login_rej *iu = data;
	u32 reason;

	if (len < sizeof(*iu) || iu->opcode != SRP_LOGIN_REJ)
		return srp_explain(why, -ECONNRESET,
				   "the service there refused, and not in SRP's terms; check service_id or dest");

	reason = be32_to_cpu(iu->reason);
	return srp_explain(why, reason == SRP_LOGIN_REJ_REQ_IT_IU_LENGTH_TOO_LARGE ?
				-EMSGSIZE : -ECONNRESET,
			   "the target refused (reason %#x): %s", reason,
			   refusal_reason(reason));
}

u32 srp_encode_command(struct srp_cmd *iu, u64 tag, u64 lun, const u8 *cdb,
		       size_t cdb_len)
{
	memset(iu, 0, sizeof(*iu));
	iu->opcode = SRP_CMD;
	put_unaligned_be64(tag, &iu->tag);
	if (lun)
		int_to_scsilun(lun, &iu->lun);
	memcpy(iu->cdb, cdb, min(cdb_len, SRP_MAX_CDB_LEN));
	return sizeof(*iu);
}

static void set_format(struct srp_cmd *iu, bool out, u8 format)
{
	iu->buf_fmt = out ? format << 4 : format;
}

static void put_descriptor(void *where, const struct linof_fmr *region)
{
	put_unaligned_be64(region->iova,
			   where + offsetof(struct srp_direct_buf, va));
	put_unaligned_be32(region->rkey,
			   where + offsetof(struct srp_direct_buf, key));
	put_unaligned_be32(region->length,
			   where + offsetof(struct srp_direct_buf, len));
}

u32 srp_encode_immediate(struct srp_cmd *iu, u32 data_len)
{
	set_format(iu, true, SRP_DATA_DESC_IMM);
	memset(iu->add_data, 0, SRP_LIST_OFFSET - sizeof(*iu));
	put_unaligned_be32(data_len, iu->add_data);
	return SRP_LIST_OFFSET;
}

u32 srp_encode_direct(struct srp_cmd *iu, bool out,
		      const struct linof_fmr *region)
{
	set_format(iu, out, SRP_DATA_DESC_DIRECT);
	put_descriptor(iu->add_data, region);
	return SRP_MIN_IU_LEN;
}

u32 srp_encode_indirect(struct srp_cmd *iu, bool out,
			const struct linof_fmr_mapping *mapping, u32 max_inline)
{
	const struct linof_fmr *list_region =
		list_last_entry(&mapping->regions, struct linof_fmr, node);
	struct srp_indirect_buf *indirect = (void *)iu->add_data;
	u32 sent = min(mapping->count - 1, max_inline);
	void *entry = (void *)iu + SRP_LIST_OFFSET;
	const struct linof_fmr *region;
	u32 total = 0;

	list_for_each_entry(region, &mapping->regions, node) {
		if (region == list_region)
			break;
		put_descriptor(entry, region);
		entry += sizeof(struct srp_direct_buf);
		total += region->length;
	}
	put_descriptor(indirect, list_region);
	indirect->len = cpu_to_be32(total);

	set_format(iu, out, SRP_DATA_DESC_INDIRECT);
	if (out)
		iu->data_out_desc_cnt = sent;
	else
		iu->data_in_desc_cnt = sent;
	return SRP_INDIRECT_IU_LEN(sent);
}

u32 srp_encode_task_request(struct srp_tsk_mgmt *iu, u64 tag, u64 lun,
			    u8 function, u64 task_tag)
{
	*iu = (struct srp_tsk_mgmt) {
		.opcode = SRP_TSK_MGMT,
		.tsk_mgmt_func = function,
	};
	put_unaligned_be64(tag, &iu->tag);
	put_unaligned_be64(task_tag, &iu->task_tag);
	int_to_scsilun(lun, &iu->lun);
	return sizeof(*iu);
}

u32 srp_encode_reply(struct srp_cred_rsp *iu, const struct srp_message *request)
{
	*iu = (struct srp_cred_rsp) {
		.opcode = request->opcode == SRP_CRED_REQ ? SRP_CRED_RSP :
							    SRP_AER_RSP,
	};
	put_unaligned_be64(request->tag, &iu->tag);
	return sizeof(*iu);
}

/* Sense data that was cut short is still worth having. */
static void take_sense(struct srp_message *message, const u8 *sense,
		       __be32 claimed, u32 room)
{
	message->sense = sense;
	message->sense_len = min(be32_to_cpu(claimed), room);
}

static const char *decode_response(const struct srp_rsp *iu, u32 len,
				   struct srp_message *message)
{
	u32 room = len - sizeof(*iu);
	u32 skipped = 0;

	if (len < sizeof(*iu))
		return "a response is too short";

	message->status = iu->status;
	message->has_code = false;
	message->code = 0;
	message->underflow = 0;
	message->sense_len = 0;
	if (likely(!iu->flags))
		return NULL;

	if (iu->flags & SRP_RSP_FLAG_RSPVALID) {
		skipped = be32_to_cpu(iu->resp_data_len);
		if (skipped < RESPONSE_DATA_LEN || skipped > room)
			return "a response's data has an impossible length";
		message->has_code = true;
		message->code = iu->data[RESPONSE_CODE_OFFSET];
	}
	if (iu->flags & SRP_RSP_FLAG_SNSVALID)
		take_sense(message, iu->data + skipped, iu->sense_data_len,
			   room - skipped);
	if (iu->flags & SRP_RSP_FLAG_DIUNDER)
		message->underflow = be32_to_cpu(iu->data_in_res_cnt);
	else if (iu->flags & SRP_RSP_FLAG_DOUNDER)
		message->underflow = be32_to_cpu(iu->data_out_res_cnt);
	return NULL;
}

static const char *decode_event(const struct srp_aer_req *iu, u32 len,
				struct srp_message *message)
{
	struct scsi_lun lun;

	if (len < sizeof(*iu))
		return "an event report is too short";

	lun = iu->lun;
	message->lun = scsilun_to_int(&lun);
	take_sense(message, iu->sense_data, iu->sense_data_len,
		   len - sizeof(*iu));
	return NULL;
}

const char *srp_decode_message(const void *data, u32 len,
			       struct srp_message *message)
{
	/* Every IU from a target starts as this one does. */
	const struct srp_cred_req *header = data;

	if (unlikely(len < sizeof(*header)))
		return "an information unit is too short";

	message->opcode = header->opcode;
	message->tag = get_unaligned_be64(&header->tag);
	message->credits = be32_to_cpu(header->req_lim_delta);
	if (likely(message->opcode == SRP_RSP))
		return decode_response(data, len, message);

	switch (message->opcode) {
	case SRP_CRED_REQ:
		return NULL;
	case SRP_AER_REQ:
		return decode_event(data, len, message);
	case SRP_T_LOGOUT:
		message->reason = message->credits;
		message->credits = 0;
		return NULL;
	default:
		return "an information unit is of no known type";
	}
}

const char *srp_logout_reason(u32 reason)
{
	static const char *const reasons[] = {
		[1] = "the channel was idle",
		[2] = "it got an information unit of a wrong type",
		[3] = "it got a reply that it had not asked for",
		[4] = "another login took this one's place",
	};

	return reason && reason < ARRAY_SIZE(reasons) ? reasons[reason] :
							"see the target's log";
}

// SPDX-License-Identifier: GPL-2.0
/* What an SRP target sends. The input is one information unit, or a login's private data. */
#include "drivers/infiniband/ulp/srp/iu.h"
#include "fuzz.h"

#define RSP_LEN	36

static void check_whole_sentence(const struct srp_why *why)
{
	CHECK(in_range(strnlen(why->text, sizeof(why->text)), 1, sizeof(why->text) - 2));
}

static void as_login_answer(const u8 *iu, size_t len)
{
	struct srp_why why = {};
	struct srp_grant grant;

	if (srp_decode_grant(iu, len, &grant, &why)) {
		check_whole_sentence(&why);
	} else {
		CHECK(iu[0] == SRP_LOGIN_RSP && grant.credits == get_unaligned_be32(iu + 4));
		CHECK(grant.credits >= 2 && grant.credits <= S32_MAX);
		CHECK(grant.max_iu_len >= SRP_MIN_IU_LEN);
	}
	why = (struct srp_why) {};
	CHECK(srp_decode_refusal(iu, len, &why) < 0);
	check_whole_sentence(&why);
}

/* By the offsets of the standard's table, and not by the structure that the decoder uses. */
static void check_response(const struct srp_message *message, const u8 *iu, size_t len)
{
	u8 flags = iu[18];
	u64 data_len = flags & BIT(0) ? get_unaligned_be32(iu + 32) : 0;
	u64 sense_len = flags & BIT(1) ? get_unaligned_be32(iu + 28) : 0;

	CHECK(RSP_LEN + data_len <= len);
	CHECK(message->status == iu[19] && message->has_code == (flags & BIT(0)));
	CHECK(message->code == (message->has_code ? iu[RSP_LEN + 3] : 0));
	CHECK(message->sense_len == min(sense_len, len - RSP_LEN - data_len));
	CHECK(!message->sense_len || message->sense == iu + RSP_LEN + data_len);
	if (!(flags & (SRP_RSP_FLAG_DIUNDER | SRP_RSP_FLAG_DOUNDER)))
		CHECK(!message->underflow);
}

static void check_reply(const struct srp_message *request, const u8 *iu)
{
	u8 expected[16] = { iu[0] == SRP_CRED_REQ ? SRP_CRED_RSP : SRP_AER_RSP };
	struct srp_cred_rsp reply;

	memcpy(expected + 8, iu + 8, 8);
	memset(&reply, 0xff, sizeof(reply));
	CHECK(srp_encode_reply(&reply, request) == 16 && !memcmp(&reply, expected, 16));
}

static void as_message(const u8 *iu, size_t len)
{
	struct srp_message message;

	memset(&message, 0xa5, sizeof(message));
	if (srp_decode_message(iu, len, &message))
		return;
	CHECK(message.opcode == iu[0] && message.tag == get_unaligned_be64(iu + 8));
	if (message.opcode == SRP_T_LOGOUT) {
		CHECK(!message.credits && *srp_logout_reason(message.reason));
		return;
	}
	CHECK(message.credits == (s32)get_unaligned_be32(iu + 4));
	if (message.opcode == SRP_RSP)
		check_response(&message, iu, len);
	else
		check_reply(&message, iu);
	if (message.opcode != SRP_CRED_REQ && message.sense_len)
		CHECK(lies_within(message.sense, message.sense_len, iu, len));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	as_login_answer(data, len);
	as_message(data, len);
	return 0;
}

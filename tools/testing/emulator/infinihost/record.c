// SPDX-License-Identifier: GPL-2.0
/*
 * A mem-free card's doorbell records. Each UAR has an array of them in ICM, and
 * a context names one by its index. The second word says whose it is.
 */
#include "infinihost/infinihost.h"

#define RECORD_SIZE 8
#define RECORD_NUMBER FIELD(0x04, 31, 8)
#define RECORD_TYPE FIELD(0x04, 7, 5)

/* A process labels its records only once the queue exists. */
enum mlx_status ih_hold_record(struct mlx_command *command, struct ih_record_owner owner,
			       enum ih_record_type type, u32 index, struct ih_record *record)
{
	struct infinihost *ih = ih_of_command(command);
	u64 offset = (u64)index * RECORD_SIZE;
	u64 address = ih->records_base + (u64)owner.uar * ih->records_size + offset;
	const u8 *words;

	if (!ih->mem_free)
		return MLX_OK;
	words = offset < ih->records_size ? icm_at(&ih->card.icm, address, RECORD_SIZE) : NULL;
	if (!words)
		return refuse(command, MLX_BAD_PARAMETER, "doorbell-record",
			      "record %u of UAR %u has no memory", index, owner.uar);
	if (owner.privileged && (get_field(words, RECORD_TYPE) != type ||
				 get_field(words, RECORD_NUMBER) != owner.number))
		return refuse(command, MLX_BAD_PARAMETER, "doorbell-record",
			      "record %u is not labelled as of type %u, for %#x", index, type,
			      owner.number);
	icm_hold(&ih->card.icm, address, RECORD_SIZE);
	*record = (struct ih_record){ .held = true, .address = address };
	return MLX_OK;
}

void ih_release_record(struct infinihost *ih, struct ih_record *record)
{
	if (record->held)
		icm_release(&ih->card.icm, record->address);
	record->held = false;
}

u32 ih_read_record(struct infinihost *ih, const struct ih_record *record, unsigned int word)
{
	const void *words = icm_at(&ih->card.icm, record->address, RECORD_SIZE);

	return words ? be32toh(__atomic_load_n((const u32 *)words + word, __ATOMIC_ACQUIRE)) : 0;
}

void ih_release(enum mlx_kind kind, void *object)
{
	if (kind == KIND_QP) {
		struct ih_qp *qp = object;

		ih_release_record(ih_of(qp->qp.card), &qp->send.record);
		ih_release_record(ih_of(qp->qp.card), &qp->receive.record);
	} else if (kind == KIND_CQ) {
		struct ih_cq *cq = object;

		ih_release_record(ih_of(cq->cq.card), &cq->consumed_record);
		ih_release_record(ih_of(cq->cq.card), &cq->arm_record);
	} else if (kind == KIND_SRQ) {
		struct ih_srq *srq = object;

		ih_release_record(ih_of(srq->srq.card), &srq->queue.record);
	}
}

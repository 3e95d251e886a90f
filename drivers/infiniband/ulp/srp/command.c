// SPDX-License-Identifier: GPL-2.0
/* Turns a SCSI command into a request with its keys, and decides whether it may wait for others. */
#include <linux/ioprio.h>
#include <scsi/scsi_device.h>

#include "io.h"

static u32 attach_immediate(struct srp_request *request, int segments)
{
	struct ib_sge *sge = &request->sges[1];
	struct scatterlist *sg;
	int i;

	for_each_sg(request->sg, sg, segments, i) {
		sge[i].addr = sg_dma_address(sg);
		sge[i].length = sg_dma_len(sg);
		sge[i].lkey = request->sges[0].lkey;
	}
	request->wr.num_sge += segments;
	return srp_encode_immediate(request->iu.data, scsi_bufflen(request->cmd));
}

/* The target may read the list from where it stands in the IU. */
static int map_descriptor_list(struct srp_channel *ch,
			       struct srp_request *request)
{
	u32 len = request->mapping.count * sizeof(struct srp_direct_buf);
	struct scatterlist sg;

	sg_init_one(&sg, request->iu.data + SRP_LIST_OFFSET, len);
	sg_dma_address(&sg) = request->iu.dma + SRP_LIST_OFFSET;
	sg_dma_len(&sg) = len;
	return linof_fmr_map(ch->pool, &request->mapping, &sg, 1,
			     IB_ACCESS_REMOTE_READ, 1);
}

static int attach_keys(struct srp_channel *ch, struct srp_request *request,
		       int segments)
{
	struct linof_fmr_mapping *mapping = &request->mapping;
	const struct srp_plan *plan = &ch->target->plan;
	bool out = request->direction == DMA_TO_DEVICE;
	int err;

	err = linof_fmr_map(ch->pool, mapping, request->sg, segments,
			    out ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_WRITE,
			    plan->max_descriptors);
	if (unlikely(err))
		return err;
	if (mapping->count == 1)
		return srp_encode_direct(request->iu.data, out,
					 list_first_entry(&mapping->regions,
							  struct linof_fmr, node));

	return map_descriptor_list(ch, request) ?:
	       srp_encode_indirect(request->iu.data, out, mapping,
				   plan->inline_descriptors);
}

/* Returns the IU's length, or an error after which nothing is mapped. */
static int attach_data(struct srp_channel *ch, struct srp_request *request)
{
	int segments, len;

	if (request->direction != DMA_TO_DEVICE &&
	    request->direction != DMA_FROM_DEVICE)
		return -EOPNOTSUPP;

	segments = ib_dma_map_sg(ch->target->device, request->sg, request->nents,
				 request->direction);
	if (unlikely(!segments))
		return -EAGAIN;

	if (request->direction == DMA_TO_DEVICE &&
	    scsi_bufflen(request->cmd) <= ch->traffic.max_immediate &&
	    segments < ch->target->plan.send_sges)
		return attach_immediate(request, segments);

	len = attach_keys(ch, request, segments);
	if (unlikely(len < 0))
		unmap_data(ch, request);
	return len;
}

static int build_command(struct srp_channel *ch, struct srp_request *request,
			 struct scsi_cmnd *cmd)
{
	struct ib_device *device = ch->target->device;
	int len;

	request->cmd = cmd;
	request->tag = (request->tag + TAG_STEP) & ~SRP_TASK_TAG;
	request->sg = scsi_sglist(cmd);
	request->nents = scsi_bufflen(cmd) ? scsi_sg_count(cmd) : 0;
	request->direction = cmd->sc_data_direction;
	request->wr.num_sge = 1;

	ib_dma_sync_single_for_cpu(device, request->iu.dma, request->iu.len,
				   DMA_TO_DEVICE);
	len = srp_encode_command(request->iu.data, request->tag,
				 cmd->device->lun, cmd->cmnd, cmd->cmd_len);
	if (request->nents)
		len = attach_data(ch, request);
	ib_dma_sync_single_for_device(device, request->iu.dma, request->iu.len,
				      DMA_TO_DEVICE);
	return len;
}

/* Ordinary reads and writes may, but never so many that the target runs dry. */
static bool may_wait(const struct srp_channel *ch,
		     const struct srp_request *request)
{
	struct request *rq = scsi_cmd_to_rq(request->cmd);
	int held = ch->traffic.held;
	/* At least so many, as some that are held may be another LUN's. */
	int at_target = (int)request->load->unanswered - held;

	return response_is_near(at_target) && held < at_target &&
	       (req_op(rq) == REQ_OP_READ || req_op(rq) == REQ_OP_WRITE) &&
	       !(rq->cmd_flags & (REQ_META | REQ_PRIO | REQ_FUA)) &&
	       IOPRIO_PRIO_CLASS(req_get_ioprio(rq)) != IOPRIO_CLASS_RT;
}

static void chain_command(struct srp_channel *ch, struct srp_request *request,
			  u32 len)
{
	struct srp_lun_load *loads = request->cmd->device->hostdata;
	struct srp_traffic *traffic = &ch->traffic;

	request->waits = SRP_WAIT_RESPONSE;
	request->wr.send_flags = 0;
	if (request->mapping.count) {
		request->waits |= SRP_WAIT_KEYS;
		linof_fmr_grant(&request->mapping, &traffic->chain);
	}
	if (!request->mapping.count || !ch->target->caps.fmr.wrs_per_region) {
		request->waits |= SRP_WAIT_SEND;
		request->wr.send_flags = IB_SEND_SIGNALED;
		traffic->signalled++;
	}
	request->sges[0].length = len;
	linof_wr_chain_add(&traffic->chain, &request->wr);

	request->post = traffic->posts;
	request->load = &loads[ch->index];
	if (!may_wait(ch, request))
		traffic->urgent = true;
	request->load->unanswered++;
	traffic->unanswered++;
	traffic->held++;
	traffic->credits--;
}

/*
 * A tag's own request is busy if the error handler sends a command that is still
 * out, or if the channel carries several queues, each of which has that tag.
 */
static noinline struct srp_request *other_request(struct srp_channel *ch,
						  const struct scsi_cmnd *cmd)
{
	struct srp_request *idle = NULL;

	for (u32 i = 0; i < ch->request_count; i++) {
		if (!ch->requests[i].waits)
			idle = &ch->requests[i];
		else if (ch->requests[i].cmd == cmd)
			return NULL;
	}
	return idle;
}

/* No timer runs for a command that is turned away, and no response is due. */
static noinline void lack_credits(struct srp_channel *ch, struct scsi_cmnd *cmd)
{
	ch->credit_stalls++;
	if (!ch->traffic.unanswered && !ch->traffic.task_tag &&
	    time_is_before_jiffies(cmd->jiffies_at_alloc + scsi_cmd_to_rq(cmd)->timeout))
		srp_channel_fail(ch, "the target grants no more credits", "");
}

static int queue_command(struct srp_channel *ch, struct scsi_cmnd *cmd)
{
	struct srp_request *request = &ch->requests[scsi_cmd_to_rq(cmd)->tag];
	int len;

	if (unlikely(request->waits)) {
		request = other_request(ch, cmd);
		if (!request)
			return -EAGAIN;
	}
	if (unlikely(cmd->device == ch->traffic.resetting))
		return -EAGAIN;
	/* The last credit is for task management. */
	if (unlikely(ch->traffic.credits <= 1)) {
		lack_credits(ch, cmd);
		return -EAGAIN;
	}

	len = build_command(ch, request, cmd);
	if (unlikely(len < 0))
		return len;
	chain_command(ch, request, len);
	return 0;
}

int srp_command_queue(struct srp_channel *ch, struct scsi_cmnd *cmd)
{
	struct srp_traffic *traffic = &ch->traffic;
	int err = -EAGAIN;

	spin_lock_bh(&ch->lock);
	if (likely(ch->online && !srp_channel_failed(ch))) {
		err = queue_command(ch, cmd);
		if (err || (traffic->urgent && (cmd->flags & SCMD_LAST)))
			srp_io_post(ch);
		else if (traffic->held == 1)
			start_backstop(ch);
	}
	spin_unlock_bh(&ch->lock);
	return err;
}

void srp_command_commit(struct srp_channel *ch)
{
	spin_lock_bh(&ch->lock);
	if (ch->online && ch->traffic.urgent)
		srp_io_post(ch);
	spin_unlock_bh(&ch->lock);
}

// SPDX-License-Identifier: GPL-2.0
/* What the SCSI layer calls. */
#include <linux/module.h>
#include <scsi/scsi_device.h>

#include "target.h"

static struct srp_target *target_of(struct scsi_device *lun)
{
	return shost_priv(lun->host);
}

static struct srp_channel *channel_of(struct srp_target *target,
				      struct scsi_cmnd *cmd)
{
	return READ_ONCE(target->carriers[scsi_cmd_to_rq(cmd)->mq_hctx->queue_num]);
}

static enum scsi_qc_status queue_command(struct Scsi_Host *host, struct scsi_cmnd *cmd)
{
	struct srp_target *target = shost_priv(host);
	struct srp_rport *rport = READ_ONCE(target->rport);
	int err;

	/* A user can ask for a scan as soon as the host is in sysfs. */
	if (unlikely(!rport))
		return SCSI_MLQUEUE_HOST_BUSY;

	cmd->result = srp_chkready(rport);
	if (likely(!cmd->result)) {
		err = srp_command_queue(channel_of(target, cmd), cmd);
		if (likely(!err))
			return 0;
		if (err == -EAGAIN)
			return SCSI_MLQUEUE_HOST_BUSY;

		srp_log_ratelimited(KERN_ERR, target,
				    "a command's buffer cannot be described to the target (%pe); raise cmd_sg_entries\n",
				    ERR_PTR(err));
		cmd->result = DID_ERROR << 16;
	}
	scsi_done(cmd);
	return 0;
}

static void commit_commands(struct Scsi_Host *host, u16 queue)
{
	struct srp_target *target = shost_priv(host);

	srp_command_commit(READ_ONCE(target->carriers[queue]));
}

static int abort_command(struct scsi_cmnd *cmd)
{
	struct srp_channel *ch = channel_of(target_of(cmd->device), cmd);

	return srp_task_abort(ch, cmd) ? SUCCESS : FAILED;
}

static int reset_lun(struct scsi_cmnd *cmd)
{
	struct srp_target *target = target_of(cmd->device);
	bool done;

	mutex_lock(&target->reset_mutex);
	done = !target->host_removed && srp_task_reset_lun(target, cmd->device);
	mutex_unlock(&target->reset_mutex);
	return done ? SUCCESS : FAILED;
}

/* FAILED would have the disks taken offline, which is the transport's to decide. */
static int reset_host(struct scsi_cmnd *cmd)
{
	struct srp_target *target = target_of(cmd->device);
	bool done;

	mutex_lock(&target->reset_mutex);
	done = !target->host_removed && srp_recovery_reset(target);
	mutex_unlock(&target->reset_mutex);
	return done ? SUCCESS : FAST_IO_FAIL;
}

static int alloc_scsi_target(struct scsi_target *scsi_target)
{
	struct srp_target *target = shost_priv(dev_to_shost(&scsi_target->dev));

	scsi_target->can_queue = target->options.target_can_queue;
	return 0;
}

static int alloc_lun(struct scsi_device *lun)
{
	lun->hostdata = kcalloc(target_of(lun)->channel_count,
				sizeof(struct srp_lun_load), GFP_KERNEL);
	return lun->hostdata ? 0 : -ENOMEM;
}

/* A disk's command should not time out while its packets are being retried. */
static int configure_lun(struct scsi_device *lun, struct queue_limits *limits)
{
	unsigned int ms = target_of(lun)->give_up_ms + MSEC_PER_SEC;

	if (lun->type == TYPE_DISK)
		blk_queue_rq_timeout(lun->request_queue,
				     max(msecs_to_jiffies(ms), 30UL * HZ));
	return 0;
}

static void destroy_lun(struct scsi_device *lun)
{
	kfree(lun->hostdata);
	lun->hostdata = NULL;
}

static int set_lun_depth(struct scsi_device *lun, int depth)
{
	return scsi_change_queue_depth(lun, lun->tagged_supported ? depth : 1);
}

static const char *describe(struct Scsi_Host *host)
{
	struct srp_target *target = shost_priv(host);

	return target->name;
}

COMPAT_ADAPT(queuecommand, queue_command);
COMPAT_ADAPT(sdev_configure, configure_lun);

COMPAT_CONST struct scsi_host_template srp_host_template = {
	.module = THIS_MODULE,
	.name = "InfiniBand SRP initiator",
	.proc_name = KBUILD_MODNAME,
	.info = describe,
	.shost_groups = srp_host_groups,
	.this_id = -1,

	COMPAT_OP(queuecommand, queue_command),
	.commit_rqs = commit_commands,

	.target_alloc = alloc_scsi_target,
	.sdev_init = alloc_lun,
	COMPAT_OP(sdev_configure, configure_lun),
	.sdev_destroy = destroy_lun,
	.change_queue_depth = set_lun_depth,
	.track_queue_depth = true,

	.eh_timed_out = srp_timed_out,
	.eh_abort_handler = abort_command,
	.eh_device_reset_handler = reset_lun,
	.eh_host_reset_handler = reset_host,
	.skip_settle_delay = true,
};

void srp_host_set_limits(struct srp_target *target)
{
	const struct srp_plan *plan = &target->plan;
	struct Scsi_Host *host = target->host;

	host->nr_hw_queues = target->channel_count;
	host->can_queue = plan->depth;
	host->cmd_per_lun = min_not_zero(plan->depth,
					 target->options.max_cmd_per_lun);
	host->max_id = 1;
	host->max_lun = U64_MAX;
	host->max_cmd_len = SRP_MAX_CDB_LEN;
	host->max_sectors = plan->max_sectors;
	host->sg_tablesize = plan->max_segments;
	host->max_segment_size = ib_dma_max_seg_size(target->device);
	/* No gaps inside a page, so that a region takes as much as it can hold. */
	host->virt_boundary_mask = target->caps.fmr.page_size - 1;
}

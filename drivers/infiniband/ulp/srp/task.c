// SPDX-License-Identifier: GPL-2.0
/*
 * Task management: abort and LUN reset. Success promises the SCSI layer that the
 * commands' memory is its own again, so both wait for the keys to die.
 */
#include <scsi/scsi_device.h>

#include "target.h"

#define TASK_TIMEOUT		(5 * HZ)
/* An error handler's wait; the data path does not pay for waking it. */
#define SETTLE_INTERVAL		msecs_to_jiffies(2)

/* The commands that a function is about: one, or all of a LUN. */
struct scope {
	struct scsi_device *lun;
	struct scsi_cmnd *cmd;
};

static bool in_scope(const struct srp_request *request,
		     const struct scope *scope, unsigned int waits)
{
	return (request->waits & waits) &&
	       (scope->cmd ? request->cmd == scope->cmd :
			     request->cmd->device == scope->lun);
}

static struct srp_request *first_waiting(struct srp_channel *ch,
					 const struct scope *scope, unsigned int waits)
{
	for (u32 i = 0; i < ch->request_count; i++)
		if (in_scope(&ch->requests[i], scope, waits))
			return &ch->requests[i];
	return NULL;
}

static bool any_waiting(struct srp_channel *ch, const struct scope *scope,
			unsigned int waits)
{
	bool found;

	spin_lock_bh(&ch->lock);
	found = first_waiting(ch, scope, waits);
	spin_unlock_bh(&ch->lock);
	return found;
}

static int send_function(struct srp_channel *ch, const struct scope *scope)
{
	struct srp_traffic *traffic = &ch->traffic;
	struct srp_request *request = first_waiting(ch, scope, SRP_WAIT_RESPONSE);
	u8 function = SRP_TSK_LUN_RESET;
	struct srp_control *control;
	u64 victim = 0;

	if (!ch->online || srp_channel_failed(ch))
		return -ENOTCONN;
	if (scope->cmd && !request)
		return -EALREADY;
	control = traffic->credits > 0 ? srp_io_get_control(ch) : NULL;
	if (!control)
		return -EBUSY;

	if (scope->cmd) {
		function = SRP_TSK_ABORT_TASK;
		victim = request->tag;
	} else {
		traffic->resetting = scope->lun;
	}
	traffic->credits--;
	traffic->task_tag = SRP_TASK_TAG | ++ch->task_count;
	traffic->task_result = -ETIMEDOUT;
	srp_io_send_control(ch, control,
			    srp_encode_task_request(control->iu.data,
						    traffic->task_tag,
						    scope->lun->lun, function,
						    victim));
	return 0;
}

static bool task_answered(struct srp_channel *ch)
{
	return !READ_ONCE(ch->traffic.task_tag) || srp_channel_failed(ch) ||
	       READ_ONCE(ch->target->detached);
}

/* Returns 0, the target's response code, or an error. */
static int run_function(struct srp_channel *ch, const struct scope *scope)
{
	struct srp_target *target = ch->target;
	int result;

	/* The connection cannot be replaced meanwhile, only fail. */
	lockdep_assert_held(&target->login_mutex);

	spin_lock_bh(&ch->lock);
	result = send_function(ch, scope);
	spin_unlock_bh(&ch->lock);
	if (result)
		return result;

	wait_event_timeout(target->wait, task_answered(ch), TASK_TIMEOUT);

	spin_lock_bh(&ch->lock);
	/* Every other command would wait as long for its own abort, one after another. */
	if (ch->traffic.task_tag)
		srp_channel_fail(ch, "the target has fallen silent", "");
	result = ch->traffic.task_result;
	ch->traffic.task_tag = 0;
	ch->traffic.resetting = NULL;
	for (u32 i = 0; i < ch->request_count && !result; i++)
		if (in_scope(&ch->requests[i], scope, SRP_WAIT_RESPONSE))
			srp_io_take_back(ch, &ch->requests[i],
					 scope->cmd ? DID_ABORT : DID_RESET);
	spin_unlock_bh(&ch->lock);
	return result;
}

static bool manage(struct srp_channel *ch, const struct scope *scope)
{
	const char *name = scope->cmd ? "abort" : "reset";
	struct srp_target *target = ch->target;
	int result;

	mutex_lock(&target->login_mutex);
	result = run_function(ch, scope);
	mutex_unlock(&target->login_mutex);

	if (result == -EALREADY)
		return true;
	if (result < 0)
		srp_log(KERN_WARNING, target, "%s on LUN %llu got no answer (%pe)\n",
			name, scope->lun->lun, ERR_PTR(result));
	else if (result)
		srp_log(KERN_WARNING, target,
			"%s on LUN %llu was refused (response code %d)\n", name,
			scope->lun->lun, result);
	else
		srp_log(KERN_INFO, target, "%s on LUN %llu done\n", name,
			scope->lun->lun);
	return !result;
}

static bool settle(struct srp_channel *ch, const struct scope *scope)
{
	unsigned long deadline = jiffies + TASK_TIMEOUT;

	while (any_waiting(ch, scope, ~0U)) {
		if (time_after(jiffies, deadline))
			return false;
		schedule_timeout_uninterruptible(SETTLE_INTERVAL);
	}
	return true;
}

bool srp_task_abort(struct srp_channel *ch, struct scsi_cmnd *cmd)
{
	const struct scope scope = { .lun = cmd->device, .cmd = cmd };

	if (!srp_channel_failed(ch) && any_waiting(ch, &scope, SRP_WAIT_RESPONSE))
		manage(ch, &scope);

	/* It may have been answered after all; a failed channel returns it too. */
	if (any_waiting(ch, &scope, SRP_WAIT_RESPONSE) && !srp_channel_failed(ch))
		return false;
	return settle(ch, &scope);
}

/*
 * Channels are not ordered against each other: a reset on one may overtake a
 * command on another. So each channel that has commands carries its own.
 */
bool srp_task_reset_lun(struct srp_target *target, struct scsi_device *lun)
{
	const struct scope scope = { .lun = lun };

	for (u32 i = 0; i < target->channel_count; i++) {
		struct srp_channel *ch = target->channels[i];

		if ((!i || any_waiting(ch, &scope, SRP_WAIT_RESPONSE)) &&
		    !manage(ch, &scope))
			return false;
		if (!settle(ch, &scope))
			return false;
	}
	return true;
}

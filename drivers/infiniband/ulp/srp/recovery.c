// SPDX-License-Identifier: GPL-2.0
/*
 * A target's loss and return, at the pace that scsi_transport_srp sets.
 *
 * Every loss, a host reset included, goes through srp_recovery_check(), which
 * starts the transport's timers before any new login is tried. When a login
 * fails on a remote port that is still running, the transport fails all I/O at
 * once and never starts dev_loss_tmo.
 */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "target.h"

#define MIN_PATIENCE		(2L * HZ)
#define MAX_PATIENCE		(30L * HZ)
/* The transport announces no change of state. */
#define VERDICT_INTERVAL	(HZ / 10)

static void close_channels(struct srp_target *target)
{
	unsigned int noio = memalloc_noio_save();

	lockdep_assert_held(&target->login_mutex);

	/* A target may drop the others with the first; that is no news. */
	for (u32 i = 0; i < target->channel_count; i++)
		atomic_set(&target->channels[i]->failed, 1);
	for (u32 i = 0; i < target->channel_count; i++)
		srp_channel_close(target->channels[i]);
	memalloc_noio_restore(noio);
}

void srp_recovery_release(struct srp_target *target)
{
	close_channels(target);
	if (target->pd)
		ib_dealloc_pd(target->pd);
	target->pd = NULL;
}

static bool any_channel_failed(const struct srp_target *target)
{
	for (u32 i = 0; i < target->channels_in_use; i++)
		if (srp_channel_failed(target->channels[i]))
			return true;
	return false;
}

/* The mutex keeps it from following a login that has just succeeded. */
static void reconnect_now(struct srp_target *target)
{
	mutex_lock(&target->login_mutex);
	if (READ_ONCE(target->state) == SRP_STATE_LOST)
		mod_delayed_work(system_long_wq, &target->rport->reconnect_work, 0);
	mutex_unlock(&target->login_mutex);
}

/*
 * After a failure every command goes back to the SCSI layer at once. There the
 * transport holds it until the reconnect, or until a timer says to fail it.
 */
void srp_recovery_check(struct work_struct *work)
{
	struct srp_target *target =
		container_of(work, struct srp_target, check_work);
	/* Read first, so that a failure from before the request is seen too. */
	bool hurried = atomic_xchg(&target->hurried, 0);
	bool lost = false, given_up = false;

	mutex_lock(&target->login_mutex);
	if (target->rport && any_channel_failed(target)) {
		lost = srp_target_advance(target, SRP_EVENT_CHANNEL_FAILED);
		given_up = srp_target_removing(target);
		close_channels(target);
		if (lost) {
			target->losses++;
			target->lost_at = jiffies;
		}
	}
	mutex_unlock(&target->login_mutex);

	if (given_up)
		srp_stop_rport_timers(target->rport);
	else if (lost)
		srp_start_tl_fail_timers(target->rport);
	if (hurried)
		reconnect_now(target);
}

static void hurry(struct srp_target *target)
{
	/* Pairs with the exchange in srp_recovery_check(). */
	atomic_set_release(&target->hurried, 1);
	srp_target_check(target);
}

/* A reconnect holds the rport's mutex, without which neither timer can act. */
long srp_recovery_patience(const struct srp_target *target)
{
	const struct srp_rport *rport = target->rport;
	long seconds;

	if (!rport)
		return MAX_PATIENCE;
	seconds = rport->state == SRP_RPORT_BLOCKED ? rport->fast_io_fail_tmo : -1;
	if (seconds < 0)
		seconds = rport->dev_loss_tmo;
	if (seconds < 0)
		return MAX_PATIENCE;
	return clamp((long)(target->lost_at + seconds * HZ - jiffies), MIN_PATIENCE,
		     MAX_PATIENCE);
}

/* Only a refusal makes it settle for fewer channels; other failures may pass. */
static int reopen_channels(struct srp_target *target, struct srp_why *why)
{
	int err = srp_target_prepare_login(target, why);
	u32 opened = 0;

	while (!err && opened < target->channel_count) {
		err = srp_channel_open(target->channels[opened], why);
		opened += !err;
	}
	if (err && (!opened || err != -ECONNRESET))
		return err;
	srp_target_use_channels(target, opened, target->channel_count, why);
	return 0;
}

static int log_in_again(struct srp_target *target)
{
	unsigned int noio = memalloc_noio_save();
	struct srp_why why;
	int err = reopen_channels(target, &why);

	memalloc_noio_restore(noio);
	if (err) {
		close_channels(target);
		srp_target_log_failure(target, "reconnecting to", &why);
	} else {
		cancel_delayed_work(&target->rport->reconnect_work);
		srp_log(KERN_INFO, target, "reconnected\n");
	}
	srp_target_advance(target, err ? SRP_EVENT_LOGIN_FAILED : SRP_EVENT_LOGGED_IN);
	return err;
}

int srp_recovery_reconnect(struct srp_rport *rport)
{
	struct srp_target *target = rport->lld_data;
	int err = 0;

	mutex_lock(&target->login_mutex);
	if (srp_target_advance(target, SRP_EVENT_RECONNECT))
		err = log_in_again(target);
	else if (srp_target_removing(target))
		err = -ENODEV;
	mutex_unlock(&target->login_mutex);
	return err;
}

bool srp_recovery_reset(struct srp_target *target)
{
	struct srp_rport *rport = target->rport;

	srp_channel_fail(target->channels[0], "host reset", "");
	hurry(target);
	flush_work(&target->check_work);
	flush_work(&rport->reconnect_work.work);

	while (READ_ONCE(rport->state) == SRP_RPORT_BLOCKED &&
	       !fatal_signal_pending(current))
		schedule_timeout_idle(VERDICT_INTERVAL);
	return READ_ONCE(rport->state) == SRP_RPORT_RUNNING;
}

static bool reconnects(struct srp_target *target)
{
	return completion_done(&target->set_up) && !srp_target_removing(target) &&
	       target->rport->reconnect_delay > 0;
}

/* Without reconnects, the queue pair's own retries are the only hope left. */
void srp_recovery_port_down(struct srp_target *target, const char *cause)
{
	if (reconnects(target) && READ_ONCE(target->state) == SRP_STATE_LIVE &&
	    target->routed_port == target->port->num)
		srp_channel_fail(target->channels[0], cause, "");
}

/* The transport's own schedule may have backed off to many minutes. */
void srp_recovery_port_up(struct srp_target *target)
{
	if (reconnects(target))
		hurry(target);
}

void srp_recovery_detach(struct srp_target *target)
{
	WRITE_ONCE(target->detached, true);
	wake_up_all(&target->wait);

	mutex_lock(&target->login_mutex);
	srp_recovery_release(target);
	target->device = NULL;
	mutex_unlock(&target->login_mutex);
	srp_target_check(target);
}

/* The plan stands, and with it the way of registering. */
void srp_recovery_attach(struct srp_target *target, struct ib_device *device)
{
	struct linof_fmr_provider *provider = linof_fmr_provider(device);
	struct linof_fmr_caps *fmr = &target->caps.fmr;

	if (fmr->provider && !provider) {
		srp_log(KERN_ERR, target, "the adapter has come back without FMR\n");
		srp_target_remove(target);
		return;
	}
	mutex_lock(&target->login_mutex);
	if (fmr->provider)
		fmr->provider = provider;
	target->device = device;
	WRITE_ONCE(target->detached, false);
	mutex_unlock(&target->login_mutex);
}

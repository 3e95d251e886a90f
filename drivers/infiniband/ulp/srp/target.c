// SPDX-License-Identifier: GPL-2.0
/* A target from login to removal, and its dealings with scsi_transport_srp. */
#include <linux/nsproxy.h>
#include <linux/sched/mm.h>
#include <linux/unaligned.h>
#include <rdma/ib_cache.h>

#include "params.h"
#include "target.h"

#define CHANNELS_PER_NODE	4
#define MIN_PATIENCE		(2L * HZ)
#define MAX_PATIENCE		(30L * HZ)

static struct scsi_transport_template *transport;
static struct workqueue_struct *workqueue;

/* Whoever wins a transition does the work that follows from it. */
static bool advance(struct srp_target *target, enum srp_event event)
{
	enum srp_state state;
	bool accepted;

	spin_lock(&target->state_lock);
	state = target->state;
	accepted = srp_state_advance(&state, event);
	WRITE_ONCE(target->state, state);
	spin_unlock(&target->state_lock);
	return accepted;
}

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

static bool any_channel_failed(const struct srp_target *target)
{
	for (u32 i = 0; i < target->channel_count; i++)
		if (srp_channel_failed(target->channels[i]))
			return true;
	return false;
}

static void reconnect_now(struct srp_target *target)
{
	mod_delayed_work(system_long_wq, &target->rport->reconnect_work, 0);
}

static void report_loss(struct srp_target *target)
{
	srp_start_tl_fail_timers(target->rport);
	/* A host reset got in first. Only a reconnect stops the timers again. */
	if (READ_ONCE(target->state) == SRP_STATE_LIVE)
		reconnect_now(target);
}

/*
 * After a failure every command goes back to the SCSI layer at once. There the
 * transport holds it until the reconnect, or until a timer says to fail it.
 */
static void check_channels(struct work_struct *work)
{
	struct srp_target *target =
		container_of(work, struct srp_target, check_work);
	bool lost = false, given_up = false;

	mutex_lock(&target->login_mutex);
	if (target->rport && any_channel_failed(target)) {
		lost = advance(target, SRP_EVENT_CHANNEL_FAILED);
		given_up = srp_target_removing(target);
		if (lost) {
			target->losses++;
			target->lost_at = jiffies;
		}
		close_channels(target);
	}
	mutex_unlock(&target->login_mutex);

	if (given_up)
		srp_stop_rport_timers(target->rport);
	else if (lost)
		report_loss(target);
}

void srp_target_check(struct srp_target *target)
{
	wake_up_all(&target->wait);
	queue_work(workqueue, &target->check_work);
}

/* A reconnect holds the rport's mutex, without which I/O cannot fail fast. */
long srp_target_patience(const struct srp_target *target)
{
	const struct srp_rport *rport = target->rport;
	long left;

	if (!rport || rport->state != SRP_RPORT_BLOCKED ||
	    rport->fast_io_fail_tmo < 0)
		return MAX_PATIENCE;
	left = target->lost_at + (long)rport->fast_io_fail_tmo * HZ - jiffies;
	return clamp(left, MIN_PATIENCE, MAX_PATIENCE);
}

/* The first login settles the plan, which binds all later ones. */
int srp_target_take_grant(struct srp_channel *ch, const struct srp_grant *grant,
			  struct srp_why *why)
{
	struct srp_target *target = ch->target;

	if (!ch->index) {
		target->dgid = ch->route.dgid;
		target->routed_port = ch->link.ip_id ? ch->link.ip_id->port_num :
						       target->port->num;
		if (!target->rport) {
			srp_plan_narrow(&target->plan, &target->options,
					&target->caps, grant);
			target->give_up_ms = ch->link.give_up_ms;
		}
	}
	if (!srp_plan_fits(&target->plan, grant))
		return srp_explain(why, -EPROTO,
				   "the target now takes requests of only %u bytes; delete it and add it again",
				   grant->max_iu_len);
	return 0;
}

static int read_sgid(struct srp_target *target, struct srp_why *why)
{
	if (rdma_query_gid(target->device, target->port->num, 0, &target->sgid))
		return srp_explain(why, -ENETDOWN, "the local port has no GID yet");
	return 0;
}

static void log_failure(struct srp_target *target, const char *what,
			const struct srp_why *why)
{
	const struct srp_options *options = &target->options;

	if (srp_options_use_ip(options))
		srp_log(KERN_ERR, target, "%s %pISpc failed: %s\n", what,
			&options->dest, why->text);
	else
		srp_log(KERN_ERR, target, "%s %pI6c failed: %s\n", what,
			options->dgid.raw, why->text);
}

static int reopen_channels(struct srp_target *target)
{
	unsigned int noio = memalloc_noio_save();
	struct srp_why why;
	int err;

	err = read_sgid(target, &why);
	for (u32 i = 0; i < target->channel_count && !err; i++)
		err = srp_channel_open(target->channels[i], &why);
	memalloc_noio_restore(noio);

	if (err)
		log_failure(target, "reconnecting to", &why);
	return err;
}

static int rport_reconnect(struct srp_rport *rport)
{
	struct srp_target *target = rport->lld_data;
	int err = -ENODEV;

	mutex_lock(&target->login_mutex);
	if (advance(target, SRP_EVENT_RECONNECT)) {
		close_channels(target);
		err = reopen_channels(target);
		advance(target, err ? SRP_EVENT_LOGIN_FAILED : SRP_EVENT_LOGGED_IN);
	}
	/* A host reset that fails must leave no command behind either. */
	if (err)
		close_channels(target);
	mutex_unlock(&target->login_mutex);
	if (err)
		return err;

	cancel_delayed_work(&rport->reconnect_work);
	srp_log(KERN_INFO, target, "reconnected\n");
	return 0;
}

static void rport_delete(struct srp_rport *rport)
{
	struct srp_target *target = shost_priv(dev_to_shost(rport->dev.parent));

	srp_target_remove(target);
}

/* Without reconnects, the queue pair's own retries are the only hope left. */
void srp_target_port_down(struct srp_target *target, const char *cause)
{
	if (READ_ONCE(target->state) == SRP_STATE_LIVE &&
	    completion_done(&target->set_up) &&
	    target->routed_port == target->port->num &&
	    target->rport->reconnect_delay > 0)
		srp_channel_fail(target->channels[0], cause, "");
}

/* The transport's own schedule may have backed off to many minutes. */
void srp_target_port_up(struct srp_target *target)
{
	if (!completion_done(&target->set_up) || srp_target_removing(target))
		return;

	flush_work(&target->check_work);
	if (READ_ONCE(target->state) != SRP_STATE_LIVE &&
	    target->rport->reconnect_delay > 0)
		reconnect_now(target);
}

/* The channels stay open while the host goes, so that disks flush their caches. */
static void remove_host(struct srp_target *target)
{
	srp_target_check(target);
	srp_remove_host(target->host);
	scsi_remove_host(target->host);
}

static void remove_target(struct work_struct *work)
{
	struct srp_target *target =
		container_of(work, struct srp_target, remove_work);

	wait_for_completion(&target->set_up);
	if (target->rport)
		remove_host(target);

	/* A port event or a check from before the removal may yet start a timer. */
	mutex_lock(&target->port->lock);
	mutex_unlock(&target->port->lock);
	flush_work(&target->check_work);
	if (target->rport)
		srp_stop_rport_timers(target->rport);

	mutex_lock(&target->login_mutex);
	close_channels(target);
	mutex_unlock(&target->login_mutex);
	/* Closed channels count as failed, so none asks for a check again. */
	cancel_work_sync(&target->check_work);

	for (u32 i = 0; i < target->channel_count; i++)
		srp_channel_destroy(target->channels[i]);
	kfree(target->channels);
	if (target->pd)
		ib_dealloc_pd(target->pd);
	if (target->rport)
		srp_rport_put(target->rport);
	put_net(target->net);
	srp_port_delist(target);
	scsi_host_put(target->host);
}

void srp_target_remove(struct srp_target *target)
{
	if (!advance(target, SRP_EVENT_REMOVE))
		return;
	wake_up_all(&target->wait);
	queue_work(workqueue, &target->remove_work);
}

static int make_plan(struct srp_target *target, struct srp_why *why)
{
	const struct ib_device_attr *attr = &target->device->attrs;
	struct srp_device_caps *caps = &target->caps;

	if (linof_fmr_query(target->device, &caps->fmr))
		return srp_explain(why, -EOPNOTSUPP,
				   "this adapter has neither fast registration nor FMR, and the target is never given a key to all of memory");

	caps->max_wrs = min(attr->max_qp_wr, attr->max_cqe);
	caps->max_sges = attr->max_send_sge;
	if (srp_plan_init(&target->plan, &target->options, caps))
		return srp_explain(why, -EINVAL,
				   "this adapter's queues are too short; lower max_sect");
	return 0;
}

static u32 channels_wanted(const struct srp_target *target)
{
	u32 useful = max_t(u32, CHANNELS_PER_NODE * num_online_nodes(),
			   target->device->num_comp_vectors);

	return target->options.ch_count ?:
	       min3(srp_default_channels ?: useful, num_online_cpus(),
		    (u32)SRP_MAX_CHANNELS);
}

static int add_channel(struct srp_target *target, struct srp_why *why)
{
	struct srp_channel *ch;
	int err;

	ch = srp_channel_create(target, target->channel_count);
	if (!ch)
		return srp_explain(why, -ENOMEM, "out of memory");
	err = srp_channel_open(ch, why);
	if (err) {
		srp_channel_destroy(ch);
		return err;
	}
	target->channels[target->channel_count++] = ch;
	return 0;
}

/* A target that takes fewer channels than were wanted is used with those. */
static int add_channels(struct srp_target *target, struct srp_why *why)
{
	u32 wanted = channels_wanted(target);
	struct ib_pd *pd;
	int err = 0;

	target->channels = kcalloc(wanted, sizeof(*target->channels), GFP_KERNEL);
	if (!target->channels)
		return srp_explain(why, -ENOMEM, "out of memory");
	pd = ib_alloc_pd(target->device, 0);
	if (IS_ERR(pd))
		return srp_explain(why, PTR_ERR(pd), "no protection domain (%pe)",
				   pd);
	target->pd = pd;

	while (target->channel_count < wanted && !err)
		err = add_channel(target, why);
	if (!err || !target->channel_count || err == -EINTR)
		return err;

	srp_log(KERN_WARNING, target, "using %u of %u channels: %s\n",
		target->channel_count, wanted, why->text);
	return 0;
}

static int add_host(struct srp_target *target, struct srp_why *why)
{
	struct srp_rport_identifiers ids = { .roles = SRP_RPORT_ROLE_TARGET };
	struct srp_rport *rport;
	int err;

	srp_host_set_limits(target);
	err = scsi_add_host(target->host, target->device->dev.parent);
	if (err)
		return srp_explain(why, err, "no SCSI host (%pe)", ERR_PTR(err));

	put_unaligned_be64(target->options.id_ext, ids.port_id);
	put_unaligned_be64(target->options.ioc_guid, ids.port_id + 8);
	rport = srp_rport_add(target->host, &ids);
	if (IS_ERR(rport)) {
		scsi_remove_host(target->host);
		return srp_explain(why, PTR_ERR(rport), "no remote port (%pe)",
				   rport);
	}
	srp_rport_get(rport);
	rport->lld_data = target;

	mutex_lock(&target->login_mutex);
	target->rport = rport;
	advance(target, SRP_EVENT_LOGGED_IN);
	mutex_unlock(&target->login_mutex);
	/* A failure until now found no transport to tell. */
	srp_target_check(target);
	return 0;
}

static int set_up(struct srp_target *target, struct srp_why *why)
{
	int err;

	mutex_lock(&target->login_mutex);
	err = make_plan(target, why) ?: read_sgid(target, why) ?:
	      add_channels(target, why);
	mutex_unlock(&target->login_mutex);
	return err ?: add_host(target, why);
}

/* srp_daemon would never come back for the LUNs that a broken scan missed. */
static int find_luns(struct srp_target *target, struct srp_why *why)
{
	scsi_scan_target(&target->host->shost_gendev, 0, 0, SCAN_WILD_CARD,
			 SCSI_SCAN_INITIAL);
	flush_work(&target->check_work);
	if (READ_ONCE(target->losses))
		return srp_explain(why, -ECONNRESET,
				   "the connection broke during the scan for LUNs");
	return 0;
}

static struct srp_target *alloc_target(struct srp_port *port,
				       const struct srp_options *options)
{
	struct srp_target *target;
	struct Scsi_Host *host;

	host = scsi_host_alloc(&srp_host_template, sizeof(*target));
	if (!host)
		return NULL;
	host->transportt = transport;

	target = shost_priv(host);
	target->host = host;
	target->port = port;
	target->device = port->device;
	target->options = *options;
	snprintf(target->name, sizeof(target->name), "SRP.T10:%016llX",
		 options->id_ext);
	mutex_init(&target->login_mutex);
	spin_lock_init(&target->state_lock);
	init_waitqueue_head(&target->wait);
	init_completion(&target->set_up);
	INIT_WORK(&target->check_work, check_channels);
	INIT_WORK(&target->remove_work, remove_target);
	return target;
}

int srp_target_add(struct srp_port *port, const struct srp_options *options)
{
	struct srp_target *target = alloc_target(port, options);
	struct srp_why why;
	int err;

	if (!target)
		return -ENOMEM;

	err = srp_port_enlist(target, &why);
	if (err) {
		log_failure(target, "login to", &why);
		goto put_host;
	}

	/* From here on only the removal frees things, and drops this reference. */
	get_device(&target->host->shost_gendev);
	target->net = get_net(current->nsproxy->net_ns);
	err = set_up(target, &why);
	if (err)
		srp_target_remove(target);
	complete_all(&target->set_up);

	err = err ?: find_luns(target, &why);
	if (err) {
		log_failure(target, "login to", &why);
		srp_target_remove(target);
		flush_work(&target->remove_work);
	} else {
		srp_log(KERN_INFO, target,
			"logged in: %u channels of %u commands, up to %u KiB each\n",
			target->channel_count, target->plan.depth,
			target->plan.max_sectors / 2);
	}
put_host:
	scsi_host_put(target->host);
	return err;
}

/* No terminate_rport_io: a lost target has no commands left to terminate. */
static struct srp_function_template transport_ops = {
	.reconnect = rport_reconnect,
	.rport_delete = rport_delete,
	.has_rport_state = true,
	.reset_timer_if_blocked = true,
	.reconnect_delay = &srp_timeouts.reconnect_delay,
	.fast_io_fail_tmo = &srp_timeouts.fast_io_fail_tmo,
	.dev_loss_tmo = &srp_timeouts.dev_loss_tmo,
};

int srp_target_module_init(void)
{
	workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!workqueue)
		return -ENOMEM;
	transport = srp_attach_transport(&transport_ops);
	if (!transport) {
		destroy_workqueue(workqueue);
		return -ENOMEM;
	}
	return 0;
}

void srp_target_module_exit(void)
{
	destroy_workqueue(workqueue);
	srp_release_transport(transport);
}

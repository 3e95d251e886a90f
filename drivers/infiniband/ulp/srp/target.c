// SPDX-License-Identifier: GPL-2.0
/* A target from its first login to its removal. */
#include <linux/nsproxy.h>
#include <linux/unaligned.h>
#include <rdma/ib_cache.h>

#include "params.h"
#include "target.h"

#define CHANNELS_PER_NODE	4

static struct scsi_transport_template *transport;
static struct workqueue_struct *workqueue;

bool srp_target_advance(struct srp_target *target, enum srp_event event)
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

void srp_target_check(struct srp_target *target)
{
	wake_up_all(&target->wait);
	queue_work(workqueue, &target->check_work);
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

int srp_target_prepare_login(struct srp_target *target, struct srp_why *why)
{
	struct ib_pd *pd;

	if (!target->device)
		return srp_explain(why, -ENODEV, "the adapter is being reset");
	pd = target->pd ?: ib_alloc_pd(target->device, 0);
	if (IS_ERR(pd))
		return srp_explain(why, PTR_ERR(pd), "no protection domain (%pe)",
				   pd);
	target->pd = pd;
	if (rdma_query_gid(target->device, target->port->num, 0, &target->sgid))
		return srp_explain(why, -ENETDOWN, "the local port has no GID yet");
	return 0;
}

void srp_target_use_channels(struct srp_target *target, u32 count, u32 wanted,
			     const struct srp_why *why)
{
	target->channels_in_use = count;
	for (u32 i = 0; i < target->channel_count; i++)
		WRITE_ONCE(target->carriers[i], target->channels[i % count]);
	if (count < wanted)
		srp_log(KERN_WARNING, target, "using %u of %u channels: %s\n", count,
			wanted, why->text);
}

void srp_target_log_failure(struct srp_target *target, const char *what,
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

static void rport_delete(struct srp_rport *rport)
{
	struct srp_target *target = shost_priv(dev_to_shost(rport->dev.parent));

	srp_target_remove(target);
}

/* The channels stay open while the host goes, so that disks flush their caches. */
static void remove_host(struct srp_target *target)
{
	/* If it is lost, this ends the reconnects and fails what is waiting. */
	srp_target_check(target);
	flush_work(&target->check_work);
	srp_remove_host(target->host);
	scsi_remove_host(target->host);
	srp_stop_rport_timers(target->rport);

	/* The SCSI layer does not wait for a reset that a user has asked for. */
	mutex_lock(&target->reset_mutex);
	target->host_removed = true;
	mutex_unlock(&target->reset_mutex);
}

static void destroy_channels(struct srp_target *target)
{
	mutex_lock(&target->login_mutex);
	srp_recovery_release(target);
	for (u32 i = 0; i < target->channel_count; i++)
		srp_channel_destroy(target->channels[i]);
	target->channel_count = 0;
	target->channels_in_use = 0;
	kfree(target->channels);
	kfree(target->carriers);
	mutex_unlock(&target->login_mutex);
}

static void remove_target(struct work_struct *work)
{
	struct srp_target *target =
		container_of(work, struct srp_target, remove_work);

	wait_for_completion(&target->set_up);
	if (target->rport)
		remove_host(target);

	/* A port event from before the removal may still be using a channel. */
	mutex_lock(&target->port->lock);
	mutex_unlock(&target->port->lock);
	destroy_channels(target);
	put_net(target->net);
	srp_port_delist(target);

	/* With its channels and its port gone, nothing asks for a check again. */
	cancel_work_sync(&target->check_work);
	if (target->rport)
		srp_rport_put(target->rport);
	scsi_host_put(target->host);
}

void srp_target_remove(struct srp_target *target)
{
	if (!srp_target_advance(target, SRP_EVENT_REMOVE))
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
	int err = 0;

	target->channels = kcalloc(wanted, sizeof(*target->channels), GFP_KERNEL);
	target->carriers = kcalloc(wanted, sizeof(*target->carriers), GFP_KERNEL);
	if (!target->channels || !target->carriers)
		return srp_explain(why, -ENOMEM, "out of memory");

	while (target->channel_count < wanted && !err)
		err = add_channel(target, why);
	if (!target->channel_count || err == -EINTR)
		return err;
	srp_target_use_channels(target, target->channel_count, wanted, why);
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
	srp_target_advance(target, SRP_EVENT_LOGGED_IN);
	mutex_unlock(&target->login_mutex);
	/* A failure until now found no transport to tell. */
	srp_target_check(target);
	return 0;
}

static int set_up(struct srp_target *target, struct srp_why *why)
{
	int err;

	mutex_lock(&target->login_mutex);
	err = make_plan(target, why) ?: srp_target_prepare_login(target, why) ?:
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
	mutex_init(&target->reset_mutex);
	mutex_init(&target->login_mutex);
	spin_lock_init(&target->state_lock);
	init_waitqueue_head(&target->wait);
	init_completion(&target->set_up);
	INIT_WORK(&target->check_work, srp_recovery_check);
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
		srp_target_log_failure(target, "login to", &why);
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
		srp_target_log_failure(target, "login to", &why);
		srp_target_remove(target);
		flush_work(&target->remove_work);
	} else {
		WRITE_ONCE(target->scanned, true);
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
	.reconnect = srp_recovery_reconnect,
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

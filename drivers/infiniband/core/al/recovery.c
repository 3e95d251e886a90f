// SPDX-License-Identifier: GPL-2.0
/* Replaces an adapter that has failed. */
#include <linof/recovery.h>
#include <linux/sched/mm.h>

#include "al.h"

/* A card that fails sooner than this after its start waits ever longer for the next. */
#define HEALTHY_TIME		(10 * HZ)
#define SHORTEST_PAUSE		HZ
#define LONGEST_PAUSE		(16 * HZ)
#define MOST_FAILED_STARTS	10
/* After this many, a card that lacks a subscriber is better than none. */
#define MOST_STARTS_OVER	3

/* The pause after a life of @uptime, which is 0 if the start failed. All in jiffies. */
unsigned long recovery_pause(unsigned long last, unsigned long uptime)
{
	if (uptime >= HEALTHY_TIME)
		return 0;
	return clamp_t(unsigned long, 2 * last, SHORTEST_PAUSE, LONGEST_PAUSE);
}

static int bring_up(struct linof_recovery *recovery)
{
	struct linof_adapter *adapter;

	lockdep_assert_held(&recovery->mutex);
	adapter = recovery->ops->start(recovery, *recovery->name ? recovery->name : NULL);
	/* Another device has taken the name meanwhile. */
	if (adapter == ERR_PTR(-ENFILE))
		*recovery->name = '\0';
	if (IS_ERR(adapter))
		return PTR_ERR(adapter);
	recovery->adapter = adapter;
	recovery->started = jiffies;
	recovery->failed_starts = 0;
	return 0;
}

static void take_down(struct linof_recovery *recovery)
{
	struct linof_adapter *adapter = recovery->adapter;

	lockdep_assert_held(&recovery->mutex);
	if (!adapter)
		return;
	strscpy(recovery->name, adapter->ibdev.name);
	recovery->adapter = NULL;
	recovery->ops->stop(adapter);
}

static void start_later(struct linof_recovery *recovery, unsigned long uptime)
{
	recovery->pause = recovery_pause(recovery->pause, uptime);
	mod_delayed_work(system_long_wq, &recovery->work, recovery->pause);
}

static void retire(struct linof_recovery *recovery)
{
	struct linof_adapter *adapter = recovery->adapter;
	unsigned long uptime = jiffies - recovery->started;

	if (!READ_ONCE(adapter->failed))
		return;
	if (!recovery->ops->may_restart(adapter)) {
		dev_err(recovery->card, "the card stays stopped until its driver is bound again\n");
		return;
	}
	WRITE_ONCE(adapter->recovering, true);
	/* ib_core delivers events there, and users should hear of the failure first. */
	flush_workqueue(ib_wq);
	take_down(recovery);
	start_later(recovery, uptime);
}

static void restart(struct linof_recovery *recovery)
{
	if (!bring_up(recovery))
		dev_notice(recovery->card, "the card has been restarted\n");
	else if (++recovery->failed_starts < MOST_FAILED_STARTS)
		start_later(recovery, 0);
	else
		dev_err(recovery->card, "giving the card up after %u tries; unbind and bind its driver to try again\n",
			recovery->failed_starts);
}

static void recovery_work(struct work_struct *work)
{
	struct linof_recovery *recovery = container_of(work, struct linof_recovery, work.work);
	/* Reclaim could wait for a disk that waits for this card. */
	unsigned int scope = memalloc_noio_save();

	mutex_lock(&recovery->mutex);
	if (recovery->adapter)
		retire(recovery);
	else if (recovery->wanted)
		restart(recovery);
	mutex_unlock(&recovery->mutex);
	memalloc_noio_restore(scope);
}

void recovery_request(struct linof_recovery *recovery)
{
	queue_delayed_work(system_long_wq, &recovery->work, 0);
}

bool linof_adapter_is_recovering(struct ib_device *device)
{
	return is_adapter(device) && READ_ONCE(to_linof_adapter(device)->recovering);
}
EXPORT_SYMBOL_GPL(linof_adapter_is_recovering);

void linof_adapter_attach_failed(struct ib_device *device)
{
	if (linof_adapter_is_recovering(device))
		WRITE_ONCE(to_linof_adapter(device)->left_behind, true);
}
EXPORT_SYMBOL_GPL(linof_adapter_attach_failed);

/*
 * Whether the start under way should fail for a subscriber's sake. ib_core offers
 * a device to each client once, so only another registration gives it another try.
 */
bool recovery_starts_over(struct linof_adapter *adapter)
{
	return READ_ONCE(adapter->left_behind) &&
	       adapter->recovery->failed_starts < MOST_STARTS_OVER;
}

void linof_recovery_init(struct linof_recovery *recovery, const struct linof_recovery_ops *ops,
			 struct device *card)
{
	*recovery = (struct linof_recovery) { .ops = ops, .card = card };
	mutex_init(&recovery->mutex);
	INIT_DELAYED_WORK(&recovery->work, recovery_work);
}
EXPORT_SYMBOL_GPL(linof_recovery_init);

int linof_recovery_start(struct linof_recovery *recovery)
{
	int err;

	mutex_lock(&recovery->mutex);
	err = bring_up(recovery);
	recovery->wanted = !err;
	mutex_unlock(&recovery->mutex);
	if (err)
		cancel_delayed_work_sync(&recovery->work);
	return err;
}
EXPORT_SYMBOL_GPL(linof_recovery_start);

void linof_recovery_stop(struct linof_recovery *recovery)
{
	mutex_lock(&recovery->mutex);
	recovery->wanted = false;
	take_down(recovery);
	mutex_unlock(&recovery->mutex);
	cancel_delayed_work_sync(&recovery->work);
	parking_card_leaves(recovery->card);
}
EXPORT_SYMBOL_GPL(linof_recovery_stop);

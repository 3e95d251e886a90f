/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_LINUX_WORKQUEUE_H
#define LINOF_COMPAT_LINUX_WORKQUEUE_H

#include_next <linux/workqueue.h>

#ifndef KERNEL_HAS_WQ_PERCPU
#define WQ_PERCPU		0
#endif

#ifndef KERNEL_HAS_SYSTEM_PERCPU_WQ
#define system_percpu_wq	system_wq
#define system_dfl_wq		system_unbound_wq
#endif

#ifndef KERNEL_HAS_WQ_MIN_ACTIVE
/* Here each NUMA node may run all of max_active, so this errs on the safe side. */
#define WQ_DFL_MIN_ACTIVE	8
#endif

#ifndef KERNEL_HAS_DISABLE_WORK
/*
 * While cancel_work_sync() waits, it marks the work so that neither queue_work() nor
 * mod_delayed_work() takes it. Disabling sets that mark and leaves it. Unlike the real calls,
 * these do not count: one enable undoes any number of disables. And cancel_work_sync() would wait
 * for ever for a disabled work.
 */
#define COMPAT_WORK_DISABLED	((unsigned long)WORK_STRUCT_PENDING | WORK_OFFQ_CANCELING)

/* Fails if the work is queued. */
static inline bool compat_mark_disabled(struct work_struct *work)
{
	long data = atomic_long_read(&work->data);

	if (data & WORK_STRUCT_PENDING)
		return !(data & WORK_STRUCT_PWQ) && (data & WORK_OFFQ_CANCELING);
	return atomic_long_try_cmpxchg(&work->data, &data, data | COMPAT_WORK_DISABLED);
}

static inline void disable_work_sync(struct work_struct *work)
{
	while (!compat_mark_disabled(work))
		cancel_work(work);
	flush_work(work);
}

static inline void disable_delayed_work(struct delayed_work *work)
{
	while (!compat_mark_disabled(&work->work))
		cancel_delayed_work(work);
}

static inline void disable_delayed_work_sync(struct delayed_work *work)
{
	disable_delayed_work(work);
	flush_work(&work->work);
}

/* Only for a work that is disabled. */
static inline void enable_work(struct work_struct *work)
{
	atomic_long_fetch_andnot(COMPAT_WORK_DISABLED, &work->data);
}

static inline void enable_delayed_work(struct delayed_work *work)
{
	enable_work(&work->work);
}
#endif

#endif

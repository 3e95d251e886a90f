/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Recovery: keeps a card running for as long as its driver is bound.
 *
 * When an adapter fails, the access layer has the driver take it down and make
 * a new one of the same name. Users see a removal and an arrival, and can tell
 * from linof_adapter_is_recovering() that the second will follow the first.
 */
#ifndef LINOF_RECOVERY_H
#define LINOF_RECOVERY_H

#include <linof/adapter.h>

/**
 * struct linof_recovery_ops - the driver's part; they sleep, and run one at a time
 * @start: Brings the card up from any state, and returns its registered
 *	adapter or an error. It sets the adapter's @recovery first of all. @name
 *	is the one to register, or NULL for the driver's usual pattern.
 * @stop: Unregisters the adapter, which may have failed, and frees it.
 * @may_restart: Whether an adapter that has failed is to be replaced. If not, it
 *	stays, with its ports Down.
 */
struct linof_recovery_ops {
	struct linof_adapter *(*start)(struct linof_recovery *recovery, const char *name);
	void (*stop)(struct linof_adapter *adapter);
	bool (*may_restart)(struct linof_adapter *adapter);
};

/**
 * struct linof_recovery - outlives the adapters of one card; all of it is the access layer's
 * @ops: The driver's.
 * @card: The device that the driver is bound to.
 * @work: Takes a failed adapter down, and starts the next.
 */
struct linof_recovery {
	const struct linof_recovery_ops *ops;
	struct device *card;
	struct delayed_work work;

	/* private: */
	struct mutex mutex;		/* the ops, and all below */
	bool wanted;			/* between start and stop */
	struct linof_adapter *adapter;	/* NULL while the card is down */
	char name[IB_DEVICE_NAME_MAX];	/* of the last one, or empty */
	unsigned long started;		/* in jiffies */
	unsigned long pause;		/* before the next start, likewise */
	unsigned int failed_starts;	/* in a row */
};

/**
 * linof_recovery_init() - prepare a card's recovery
 * @recovery: Embedded in the driver's data for the card.
 * @ops: The driver's part.
 * @card: The device that the driver is bound to.
 */
void linof_recovery_init(struct linof_recovery *recovery, const struct linof_recovery_ops *ops,
			 struct device *card);

/**
 * linof_recovery_start() - start the card once, and keep it running if that works
 * @recovery: The card's.
 *
 * Context: Sleeps. For probe and resume.
 * Return: 0, or the error of the driver's start().
 */
int linof_recovery_start(struct linof_recovery *recovery);

/**
 * linof_recovery_stop() - take the card down, and leave it so
 * @recovery: The card's.
 *
 * Context: Sleeps, and waits for a restart that is under way. For remove, shutdown and
 * suspend.
 */
void linof_recovery_stop(struct linof_recovery *recovery);

#endif

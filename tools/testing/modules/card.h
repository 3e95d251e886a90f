/* SPDX-License-Identifier: GPL-2.0 */
/* Finds mlx4_0 or mthca0, for a module that has no other start or end. */
#ifndef PROBE_CARD_H
#define PROBE_CARD_H

#include <linux/module.h>
#include <rdma/ib_verbs.h>

static DEFINE_MUTEX(card_lock);
static struct ib_device *card;

/* The caller ends with ib_device_put(). */
static struct ib_device *get_card(void)
{
	guard(mutex)(&card_lock);
	return card && ib_device_try_get(card) ? card : NULL;
}

static int card_added(struct ib_device *device)
{
	const char *name = dev_name(&device->dev);

	guard(mutex)(&card_lock);
	if (!strcmp(name, "mlx4_0") || !strcmp(name, "mthca0"))
		card = device;
	return 0;
}

static void card_removed(struct ib_device *device, void *data)
{
	guard(mutex)(&card_lock);
	if (card == device)
		card = NULL;
}

static struct ib_client card_client = {
	.name = KBUILD_MODNAME, .add = card_added, .remove = card_removed,
};

module_driver(card_client, ib_register_client, ib_unregister_client);

#endif

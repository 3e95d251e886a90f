// SPDX-License-Identifier: GPL-2.0
/* Holds clients' data from a card's failure to its return. */
#include <linof/parking.h>

#include "al.h"

static LIST_HEAD(all_parked);
/* Held while a client abandons something, so that its module cannot leave meanwhile. */
static DEFINE_MUTEX(parking_mutex);

void linof_park(struct linof_parked *parked, struct ib_device *device, linof_abandon_fn *abandon)
{
	parked->abandon = abandon;
	parked->card = device->dev.parent;
	parked->node_guid = device->node_guid;
	parked->port_count = device->phys_port_cnt;

	guard(mutex)(&parking_mutex);
	list_add(&parked->entry, &all_parked);
}
EXPORT_SYMBOL_GPL(linof_park);

struct linof_parked *linof_unpark(struct ib_device *device, linof_abandon_fn *abandon)
{
	struct linof_parked *parked;

	guard(mutex)(&parking_mutex);
	list_for_each_entry(parked, &all_parked, entry) {
		if (parked->abandon != abandon || parked->card != device->dev.parent)
			continue;
		list_del(&parked->entry);
		if (parked->node_guid == device->node_guid &&
		    parked->port_count == device->phys_port_cnt)
			return parked;
		/* The reset has started other firmware. */
		abandon(parked);
		break;
	}
	return NULL;
}
EXPORT_SYMBOL_GPL(linof_unpark);

static void abandon_all_of(const struct device *card, linof_abandon_fn *client)
{
	struct linof_parked *parked, *next;

	guard(mutex)(&parking_mutex);
	list_for_each_entry_safe(parked, next, &all_parked, entry) {
		if (parked->card == card || parked->abandon == client) {
			list_del(&parked->entry);
			parked->abandon(parked);
		}
	}
}

void linof_abandon_parked(linof_abandon_fn *abandon)
{
	abandon_all_of(NULL, abandon);
}
EXPORT_SYMBOL_GPL(linof_abandon_parked);

/* What is parked hangs below the card in sysfs, and must go before it does. */
void parking_card_leaves(const struct device *card)
{
	abandon_all_of(card, NULL);
}

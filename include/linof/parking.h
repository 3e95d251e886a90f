/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Parking: keeps what users see of a card, such as interfaces and disks, while
 * the card is restarted and has no ib_device.
 *
 * If linof_adapter_is_recovering(), a client's remove() releases all that it
 * holds on the device, and parks the rest. Its add() asks for that back.
 */
#ifndef LINOF_PARKING_H
#define LINOF_PARKING_H

#include <rdma/ib_verbs.h>

struct linof_parked;

/*
 * Frees what was parked, since its card will not return. It may sleep, but not
 * call the functions below. It also tells one client's things from another's.
 */
typedef void linof_abandon_fn(struct linof_parked *parked);

/* Embedded in the client's data for a device. All of it is the access layer's. */
struct linof_parked {
	struct list_head entry;
	linof_abandon_fn *abandon;
	const struct device *card;
	__be64 node_guid;
	u32 port_count;
};

void linof_park(struct linof_parked *parked, struct ib_device *device, linof_abandon_fn *abandon);

/* What was parked for the device whose place @device takes, or NULL. */
struct linof_parked *linof_unpark(struct ib_device *device, linof_abandon_fn *abandon);

/* For a module's exit, after it has unsubscribed. */
void linof_abandon_parked(linof_abandon_fn *abandon);

#endif

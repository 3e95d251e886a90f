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

/**
 * typedef linof_abandon_fn - frees what was parked, since its card will not return
 * @parked: What was parked.
 *
 * It may sleep, but not call the functions below. It also tells one client's things
 * from another's.
 */
typedef void linof_abandon_fn(struct linof_parked *parked);

/**
 * struct linof_parked - embed it in the client's data for a device; all of it is the access layer's
 * @entry: In the list of all that is parked.
 * @abandon: The client's.
 * @card: The device's parent, which outlasts the restart.
 * @node_guid: What the card must have on its return.
 * @port_count: Likewise.
 */
struct linof_parked {
	struct list_head entry;
	linof_abandon_fn *abandon;
	const struct device *card;
	__be64 node_guid;
	u32 port_count;
};

/**
 * linof_park() - keep a client's data until its card returns
 * @parked: Embedded in that data.
 * @device: The device that is going.
 * @abandon: Called if the card does not return.
 *
 * Context: Sleeps.
 */
void linof_park(struct linof_parked *parked, struct ib_device *device, linof_abandon_fn *abandon);

/**
 * linof_unpark() - take back what was parked
 * @device: The device that has come.
 * @abandon: As given to linof_park().
 *
 * Context: Sleeps.
 * Return: What was parked for the device whose place @device takes, or NULL.
 */
struct linof_parked *linof_unpark(struct ib_device *device, linof_abandon_fn *abandon);

/**
 * linof_abandon_parked() - free all that a client has parked
 * @abandon: As given to linof_park().
 *
 * For a module's exit, after it has unsubscribed.
 */
void linof_abandon_parked(linof_abandon_fn *abandon);

#endif

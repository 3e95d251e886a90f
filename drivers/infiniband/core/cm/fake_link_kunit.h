/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two devices joined by a wire that the test works by hand. All above the link
 * is the real CM. Timeouts are over a minute long, and end when the test says so.
 */
#ifndef CM_FAKE_LINK_KUNIT_H
#define CM_FAKE_LINK_KUNIT_H

#include <kunit/test.h>

#include "cm.h"

#define FAKE_SERVICE	cpu_to_be64(0x1234)
#define FAKE_PKEY	0x8001
#define FAKE_MAX_IDS	8
/* The way back to this sender is sought until the test says to give up. */
#define FAKE_SILENT_LID	99
#define FAKE_ROUTER_SL	6

/* One device, and a consumer that keeps the last event. */
struct fake_end {
	struct fake *fake;
	struct ib_device *ibdev;
	struct cm_device *dev;
	u16 lid;
	u16 router_lid;		/* if the ends are in different subnets */
	int send_err;		/* makes the link refuse to send */
	int verdict;		/* what the handler returns */
	struct ib_cm_id *ids[FAKE_MAX_IDS];
	struct ib_cm_id *id;	/* that of the last event */
	unsigned int unseen;	/* events that the test has not looked at */
	struct ib_cm_event event;
	struct sa_path_rec path;
	char private_data[8];
};

struct fake_packet {
	struct list_head node;
	struct fake_end *to;
	struct ib_mad_recv_wc recv;
	struct ib_wc wc;
	struct ib_grh grh;
	struct ib_mad mad;
};

struct fake {
	struct kunit *test;
	struct fake_end a, b;
	struct list_head wire;
	struct completion give_up;
	struct ib_cm_id *listener;	/* on b, for FAKE_SERVICE */
	struct sa_path_rec path;	/* from a to b */
};

int fake_init(struct kunit *test);
void fake_exit(struct kunit *test);
int fake_handler(struct ib_cm_id *id, const struct ib_cm_event *event);
struct ib_cm_id *fake_new_id(struct fake_end *end);
void fake_destroy(struct fake_end *end, struct ib_cm_id *id);
void fake_destroy_all(struct fake_end *end);

struct fake_packet *fake_take(struct fake *fake, enum cm_kind kind);
struct fake_packet *fake_copy(struct fake *fake, const struct fake_packet *packet);
void fake_hand_over(struct fake_packet *packet);
void fake_deliver(struct fake_packet *packet);
void fake_expire(struct fake *fake, struct ib_cm_id *id);

static inline void fake_pass(struct fake *fake, enum cm_kind kind)
{
	fake_deliver(fake_take(fake, kind));
}

static inline void fake_lose(struct fake *fake, enum cm_kind kind)
{
	kfree(fake_take(fake, kind));
}

#endif

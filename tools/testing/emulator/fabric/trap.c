// SPDX-License-Identifier: GPL-2.0
#include "fabric/mad.h"

/* Real nodes never give up. These do, so that a fabric without a manager sleeps. */
#define TRAP_TRIES 5
#define TRAP_INTERVAL SECOND

#define NOTICE_GENERIC 0x80
#define NOTICE_URGENT 1
#define NOTICE_INFORMATION 4

static void put_notice(u8 *notice, const struct port *port)
{
	put_be32(notice, port->node->type);
	put_be16(notice + 4, port->trap_number);
	put_be16(notice + 6, port->set.lid);
	if (port->trap_number == TRAP_LINK_CHANGED) {
		notice[0] = NOTICE_GENERIC | NOTICE_URGENT;
		put_be16(notice + 10, port->set.lid);
	} else {
		notice[0] = NOTICE_GENERIC | NOTICE_INFORMATION;
		put_be16(notice + 12, port->set.lid);
		put_be32(notice + 16, port_capabilities(port));
	}
}

static void send_trap(struct timer *timer)
{
	struct port *port = container_of(timer, struct port, trap_timer);
	u8 mad[MAD_SIZE] = {
		[MAD_BASE_VERSION] = 1,
		[MAD_CLASS] = CLASS_SUBNET,
		[MAD_CLASS_VERSION] = 1,
		[MAD_METHOD] = METHOD_TRAP,
	};

	put_be64(mad + MAD_TRANSACTION, port->trap_id);
	put_be16(mad + MAD_ATTRIBUTE, ATTRIBUTE_NOTICE);
	put_be64(mad + SMP_MKEY, port->set.mkey);
	put_notice(mad + MAD_DATA, port);
	port->node->ops->send_trap(port, mad);

	if (++port->trap_tries < TRAP_TRIES)
		timer_start(timer, TRAP_INTERVAL);
}

void trap_raise(struct port *port, enum trap_number number)
{
	if (!port->set.sm_lid || port->state != PORT_ACTIVE)
		return;
	port->trap_number = number;
	port->trap_id++;
	port->trap_tries = 0;
	port->trap_timer.expired = send_trap;
	timer_start(&port->trap_timer, 0);
}

void trap_repress(struct port *port, u64 transaction)
{
	/* A driver that forwards a trap may put its own mark in the upper half. */
	if ((u32)transaction == (u32)port->trap_id)
		timer_stop(&port->trap_timer);
}

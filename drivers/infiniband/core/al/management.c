// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps an adapter's use of ib_core's MAD layer within that layer's life.
 *
 * The layer does not last as long as the device: a move to another network
 * namespace closes and opens it. Clients are removed newest first, so this one
 * goes after the protocols and before the layer.
 */
#include "al.h"

static int management_open(struct ib_device *ibdev)
{
	struct linof_adapter *adapter = to_linof_adapter(ibdev);

	if (!is_adapter(ibdev))
		return -EOPNOTSUPP;

	for (u32 num = 1; num <= ibdev->phys_port_cnt; num++) {
		struct linof_adapter_port *port = adapter_port(adapter, num);

		WRITE_ONCE(port->silent, false);
		port->open_err = trap_open(port);
		if (port->open_err)
			dev_err(ibdev->dev.parent, "cannot open port %u for management: %pe\n",
				num, ERR_PTR(port->open_err));
	}
	return 0;
}

/*
 * ib_core frees the agents that carry a port's answers without waiting for
 * one that is under way. So answers end here. QP0 and QP1 share a CQ, whose
 * work item sends them all.
 */
void management_silence(struct linof_adapter_port *port)
{
	struct linof_mad_channel *channel = port->trap_channels[TRAP_SMI];

	/* A handler that flush_work() does not wait for must see this. */
	smp_store_mb(port->silent, true);
	if (channel)
		flush_work(&channel->agent->qp->recv_cq->work);
}

static void management_close(struct ib_device *ibdev, void *unused)
{
	for (u32 num = 1; num <= ibdev->phys_port_cnt; num++) {
		struct linof_adapter_port *port = adapter_port(to_linof_adapter(ibdev), num);

		management_silence(port);
		trap_close(port);
	}
}

struct ib_client management_client = {
	.name = "ib_al",
	.add = management_open,
	.remove = management_close,
};

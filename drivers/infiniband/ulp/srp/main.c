// SPDX-License-Identifier: GPL-2.0
/*
 * ib_srp: a SCSI initiator over the SCSI RDMA Protocol.
 *
 * A port (port.c) takes an add_target string (options.c) and makes a target
 * (target.c, state.c), which is a SCSI host (host.c, sysfs.c) with sizes
 * (plan.c) and channels (channel.c). A channel connects (link.c) and then
 * carries (io.c) commands (command.c) and task management (task.c), encoded by iu.c.
 */
#include <linux/module.h>

#include "params.h"
#include "target.h"

static int __init srp_load(void)
{
	int err;

	srp_params_init();
	err = srp_target_module_init();
	if (err)
		return err;
	err = srp_port_module_init();
	if (err)
		srp_target_module_exit();
	return err;
}
module_init(srp_load);

static void __exit srp_unload(void)
{
	srp_port_module_exit();
	srp_target_module_exit();
}
module_exit(srp_unload);

MODULE_DESCRIPTION("LinOF SCSI RDMA Protocol initiator");
MODULE_LICENSE("GPL");

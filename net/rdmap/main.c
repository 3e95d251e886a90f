// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "conn.h"

struct workqueue_struct *rdmap_wq;

struct rdmap_settings rdmap_settings = {
	.peer_to_peer = true,
	.mpa_revision = 2,
	.handshake_timeout = 10,
	.receive_timeout = 2,
};

static int set_revision(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, 2);
}

static int set_timeout(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, 3600);
}

module_param_named(crc, rdmap_settings.crc, bool, 0644);
MODULE_PARM_DESC(crc, "Ask for CRCs; a peer that asks always gets them (default: N)");
module_param_named(markers, rdmap_settings.markers, bool, 0644);
MODULE_PARM_DESC(markers, "Ask the peer to send markers (default: N)");
module_param_named(align, rdmap_settings.align, bool, 0644);
MODULE_PARM_DESC(align, "Send each frame as one TCP segment, for hardware peers (default: N)");
module_param_named(peer_to_peer, rdmap_settings.peer_to_peer, bool, 0644);
MODULE_PARM_DESC(peer_to_peer, "Ask for the mode in which either end may send first (default: Y)");
module_param_call(mpa_revision, set_revision, param_get_uint, &rdmap_settings.mpa_revision, 0644);
MODULE_PARM_DESC(mpa_revision, "The MPA revision to connect with, 1 or 2 (default: 2)");
module_param_call(handshake_timeout, set_timeout, param_get_uint,
		  &rdmap_settings.handshake_timeout, 0644);
MODULE_PARM_DESC(handshake_timeout, "Seconds for each step of a handshake (default: 10)");
module_param_call(receive_timeout, set_timeout, param_get_uint,
		  &rdmap_settings.receive_timeout, 0644);
MODULE_PARM_DESC(receive_timeout, "Seconds that a Send waits for a receive (default: 2)");

static struct rdma_link_ops link_ops = {
	.type = "rdmap",
	.newlink = rdmap_device_add,
};

static int __init rdmap_init(void)
{
	/* Its regions are lists of addresses, which pages of high memory do not have. */
	if (!IS_ENABLED(CONFIG_INFINIBAND_VIRT_DMA)) {
		pr_err("rdmap: cannot run on a kernel with high memory; use a 64-bit one\n");
		return -EOPNOTSUPP;
	}
	/* It stands in for an adapter, so it goes ahead of the processes that poll for it. */
	rdmap_wq = alloc_workqueue("rdmap", WQ_PERCPU | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!rdmap_wq)
		return -ENOMEM;
	rdma_link_register(&link_ops);
	return 0;
}

static void __exit rdmap_exit(void)
{
	rdma_link_unregister(&link_ops);
	rdmap_device_remove_all();
	destroy_workqueue(rdmap_wq);
}

module_init(rdmap_init);
module_exit(rdmap_exit);

MODULE_ALIAS_RDMA_LINK("rdmap");
MODULE_DESCRIPTION("LinOF software iWARP, with atomics and immediate data");
MODULE_LICENSE("GPL");

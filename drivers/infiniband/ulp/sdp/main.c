// SPDX-License-Identifier: GPL-2.0
/*
 * ib_sdp: stream sockets over InfiniBand. It has no alias, so that only the
 * administrator can load it.
 */
#include "link.h"

#include <linux/module.h>

unsigned int sdp_zcopy_thresh = SZ_64K;
module_param_named(zcopy_thresh, sdp_zcopy_thresh, uint, 0644);
MODULE_PARM_DESC(zcopy_thresh, "Shortest write that new sockets send without a copy; 0 for none");

unsigned int sdp_zcopy_wait_ms = 100;
module_param_named(zcopy_wait_ms, sdp_zcopy_wait_ms, uint, 0644);
MODULE_PARM_DESC(zcopy_wait_ms, "How long such a write waits for a reader before it is copied");

unsigned int sdp_probe_interval = 30;
module_param_named(probe_interval, sdp_probe_interval, uint, 0644);
MODULE_PARM_DESC(probe_interval, "Seconds between probes of a silent peer; 0 for SO_KEEPALIVE's only");

/* Closing may wait for a dead peer, which must not hold up the living. */
struct workqueue_struct *sdp_event_wq;
struct workqueue_struct *sdp_closing_wq;

static int create_v4(struct net *net, struct socket *sock, int protocol, int kern)
{
	return sdp_create(net, sock, AF_INET_SDP, protocol, kern);
}

static int create_v6(struct net *net, struct socket *sock, int protocol, int kern)
{
	if (!ipv6_mod_enabled())
		return -EAFNOSUPPORT;
	return sdp_create(net, sock, AF_INET6_SDP, protocol, kern);
}

static const struct net_proto_family family_v4 = { AF_INET_SDP, create_v4, THIS_MODULE };
static const struct net_proto_family family_v6 = { AF_INET6_SDP, create_v6, THIS_MODULE };

static bool sdp_has_v6;

static int __init sdp_init(void)
{
	int err = -ENOMEM;

	sdp_event_wq = alloc_workqueue("sdp_event", WQ_PERCPU, 0);
	if (!sdp_event_wq)
		return err;
	sdp_closing_wq = alloc_workqueue("sdp_closing", WQ_PERCPU, 0);
	if (!sdp_closing_wq)
		goto destroy_event_wq;
	err = proto_register(&sdp_proto, true);
	if (err)
		goto destroy_closing_wq;
	err = sdp_proc_init();
	if (err)
		goto unregister_proto;
	err = sdp_devices_init();
	if (err)
		goto exit_proc;
	err = sock_register(&family_v4);
	if (err)
		goto exit_devices;
	/* Sockets may exist by now, so it is too late to fail. */
	sdp_has_v6 = !sock_register(&family_v6);
	if (!sdp_has_v6)
		pr_warn("another module has socket family %d, so SDP is for IPv4 only\n",
			AF_INET6_SDP);
	return 0;

exit_devices:
	sdp_devices_exit();
exit_proc:
	sdp_proc_exit();
unregister_proto:
	proto_unregister(&sdp_proto);
destroy_closing_wq:
	destroy_workqueue(sdp_closing_wq);
destroy_event_wq:
	destroy_workqueue(sdp_event_wq);
	return err;
}
module_init(sdp_init);

/* No descriptor is open. Closed sockets that still have a link go with the devices. */
static void __exit sdp_exit(void)
{
	if (sdp_has_v6)
		sock_unregister(AF_INET6_SDP);
	sock_unregister(AF_INET_SDP);
	sdp_devices_exit();
	destroy_workqueue(sdp_closing_wq);
	destroy_workqueue(sdp_event_wq);
	/* A socket that was given a SO_REUSEPORT filter is destroyed after a grace period. */
	rcu_barrier();
	sdp_proc_exit();
	proto_unregister(&sdp_proto);
}
module_exit(sdp_exit);

MODULE_DESCRIPTION("LinOF Sockets Direct Protocol");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "al.h"

struct workqueue_struct *pnp_wq, *mad_wq;

static int __init al_init(void)
{
	int err = -ENOMEM;

	pnp_wq = alloc_workqueue("ib_al_pnp", WQ_UNBOUND, 0);
	if (!pnp_wq)
		return err;

	/* Writing pages out can depend on a path lookup. */
	mad_wq = alloc_workqueue("ib_al_mad", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!mad_wq)
		goto destroy_pnp_wq;

	err = ib_register_client(&management_client);
	if (err)
		goto destroy_mad_wq;
	return 0;

destroy_mad_wq:
	destroy_workqueue(mad_wq);
destroy_pnp_wq:
	destroy_workqueue(pnp_wq);
	return err;
}

static void __exit al_exit(void)
{
	ib_unregister_client(&management_client);
	destroy_workqueue(mad_wq);
	destroy_workqueue(pnp_wq);
}

module_init(al_init);
module_exit(al_exit);

MODULE_DESCRIPTION("LinOF InfiniBand access layer");
MODULE_LICENSE("GPL");

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_LINUX_MEMCONTROL_H
#define LINOF_COMPAT_LINUX_MEMCONTROL_H

#include_next <linux/memcontrol.h>

#ifndef KERNEL_HAS_MEM_CGROUP_TRYGET
static inline bool mem_cgroup_tryget(struct mem_cgroup *group)
{
#ifdef CONFIG_MEMCG
	if (group)
		return css_tryget(&group->css);
#endif
	return true;
}
#endif

#endif

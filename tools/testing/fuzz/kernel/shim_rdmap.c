// SPDX-License-Identifier: GPL-2.0
/* What rdmap's data path needs of the kernel, for one thread and one small table. */
#include <linux/random.h>
#include <linux/xarray.h>
#include <rdma/ib_umem.h>

#include "fuzz.h"

struct pcpu_hot pcpu_hot;
typeof(jiffies) jiffies;

/* With one thread, a lock that is held when it is wanted would be so for ever. */
static void set_held(void *lock, bool held)
{
	CHECK(*(u8 *)lock != held);
	*(u8 *)lock = held;
}

#define LOCK(take, give, type)						\
	void take(typeof(type) *lock) { set_held(lock, true); }		\
	void give(typeof(type) *lock) { set_held(lock, false); }

LOCK(_raw_spin_lock, _raw_spin_unlock, raw_spinlock_t)
LOCK(_raw_spin_lock_bh, _raw_spin_unlock_bh, raw_spinlock_t)
LOCK(_raw_read_lock, _raw_read_unlock, rwlock_t)
LOCK(_raw_write_lock, _raw_write_unlock, rwlock_t)
LOCK(_raw_write_lock_bh, _raw_write_unlock_bh, rwlock_t)

unsigned long _raw_spin_lock_irqsave(raw_spinlock_t *lock)
{
	set_held(lock, true);
	return 0;
}

void _raw_spin_unlock_irqrestore(raw_spinlock_t *lock, unsigned long flags)
{
	set_held(lock, false);
}

void __local_bh_enable_ip(unsigned long ip, unsigned int count)
{
	__preempt_count_sub(count);
}

/* This is what might_sleep() calls. */
int __SCT__might_resched(void)
{
	CHECK(!preempt_count());
	return 0;
}

static void *table[16];

int __xa_alloc_cyclic(struct xarray *xa, u32 *id, void *entry, struct xa_limit limit, u32 *next,
		      gfp_t flags)
{
	*id = max(*next, limit.min);
	*next = *id + 1;
	table[*id] = entry;
	return 0;
}

void *xa_load(struct xarray *xa, unsigned long index)
{
	return index < ARRAY_SIZE(table) ? table[index] : NULL;
}

void *xa_erase(struct xarray *xa, unsigned long index)
{
	return xchg(&table[index], NULL);
}

u8 get_random_u8(void)
{
	return 0;
}

void ib_umem_release(struct ib_umem *umem)
{
	CHECK(!umem);
}

unsigned long _copy_to_user(void __user *to, const void *from, unsigned long len)
{
	memcpy((__force void *)to, from, len);
	return 0;
}

void __check_object_size(const void *object, unsigned long len, bool to_user)
{
}

int rdma_user_mmap_entry_insert(struct ib_ucontext *context, struct rdma_user_mmap_entry *entry,
				size_t len)
{
	entry->ucontext = context;
	return 0;
}

void rdma_user_mmap_entry_remove(struct rdma_user_mmap_entry *entry)
{
	entry->ucontext->device->ops.mmap_free(entry);
}

int ___ratelimit(struct ratelimit_state *state, const char *function)
{
	return true;
}

void ibdev_notice(const struct ib_device *ibdev, const char *format, ...)
{
}

// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <pthread.h>

#include "libsdp.h"

static struct libc calls;

static void find_calls(void)
{
#define FIND(name) calls.name = dlsym(RTLD_NEXT, #name);
	FOR_EACH_LIBC_CALL(FIND)
}

/* Another library's constructor may call before ours has run. */
const struct libc *libc(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_calls);
	return &calls;
}

/* The first call might otherwise come from a signal handler, where dlsym() is not safe. */
__attribute__((constructor)) static void find_calls_early(void)
{
	libc();
}

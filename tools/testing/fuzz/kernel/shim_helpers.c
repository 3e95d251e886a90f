// SPDX-License-Identifier: GPL-2.0
/* Helpers whose real forms read whole words or use assembly, which the sanitizers cannot follow. */
#include <linux/crc32c.h>
#include <linux/netdevice.h>
#include <net/ip.h>

#include "fuzz.h"

__attribute__((target("sse4.2"))) u32 crc32c(u32 crc, const void *data, unsigned int len)
{
	for (; len >= 8; len -= 8, data += 8)
		crc = __builtin_ia32_crc32di(crc, get_unaligned((const u64 *)data));
	for (; len; len--, data++)
		crc = __builtin_ia32_crc32qi(crc, *(const u8 *)data);
	return crc;
}

__wsum csum_partial(const void *data, int len, __wsum start)
{
	u64 sum = (__force u32)start;

	for (int i = 0; i < len; i++)
		sum += ((const u8 *)data)[i] << i % 2 * 8;
	return (__force __wsum)(lower_32_bits(sum) + upper_32_bits(sum));
}

void ip_send_check(struct iphdr *ip)
{
	ip->check = 0;
	ip->check = csum_fold(csum_partial(ip, ip->ihl * 4, 0));
}

/* <linux/fortify-string.h> has a checking wrapper under this name. */
ssize_t __real_strscpy(char *to, const char *from, size_t room)
{
	size_t len = strnlen(from, room - 1);

	memcpy(to, from, len);
	to[len] = '\0';
	return from[len] ? -E2BIG : len;
}

/* The C library has no escaped buffers, so "%*pE" becomes "%.*s", which reads the same bytes. */
int scnprintf(char *to, size_t room, const char *format, ...)
{
	char *plain = kstrdup(format, GFP_KERNEL), *at;
	va_list args;

	while ((at = strstr(plain, "%*pE")))
		memcpy(at, "%.*s", 4);
	va_start(args, format);
	vsnprintf(to, room, plain, args);
	va_end(args);
	kfree(plain);
	return strlen(to);
}

/* An IPv6 scope can only be a number here. */
struct net_device *dev_get_by_name(struct net *net, const char *name)
{
	return NULL;
}

/* A WARN() is a fault: it traps after this. */
void __warn_printk(const char *format, ...)
{
	puts(format);
}

int _printk(const char *format, ...)
{
	return puts(format);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* What the targets share: checks, reading the input, and the little they need of user space. */
#ifndef FUZZ_H
#define FUZZ_H

#include <linux/minmax.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/unaligned.h>

int LLVMFuzzerTestOneInput(const u8 *data, size_t len);

void __noreturn __assert_fail(const char *what, const char *file, u32 line, const char *function);
void __asan_poison_memory_region(const void *start, size_t len);
void __asan_unpoison_memory_region(const void *start, size_t len);
void *malloc(size_t len);
void free(void *memory);
int puts(const char *text);

#define CHECK(property) \
	((property) ? (void)0 : __assert_fail(#property, __FILE__, __LINE__, __func__))

/* What fresh memory is filled with. */
extern u8 fuzz_junk;

/* shim_pages.c. A poor allocator gives single pages only. */
extern bool fuzz_pages_poor;
bool fuzz_pages_all_free(void);

struct input {
	const u8 *data;
	size_t len;
};

/* Past its end, the input is zeros. */
static inline void take(struct input *in, void *to, size_t len)
{
	size_t there = min(len, in->len);

	memcpy(to, in->data, there);
	memset(to + there, 0, len - there);
	in->data += there;
	in->len -= there;
}

#define TAKE(in, type) ({ type taken; take(in, &taken, sizeof(taken)); taken; })

static inline u8 take_u8(struct input *in)
{
	return TAKE(in, u8);
}

static inline u16 take_u16(struct input *in)
{
	return be16_to_cpu(TAKE(in, __be16));
}

/* In memory of just that size, so that a step past either end is caught. The caller frees it. */
static inline void *take_exactly(struct input *in, size_t len)
{
	void *copy = malloc(len);

	take(in, copy, len);
	return copy;
}

static inline bool lies_within(const void *part, size_t part_len, const void *whole, size_t len)
{
	return part >= whole && part <= whole + len && part_len <= whole + len - part;
}

/* A decoder may drop what is reserved, but encoding its result must make nothing up. */
static inline bool sets_no_other_bit(const void *copy, const void *original, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (((const u8 *)copy)[i] & ~((const u8 *)original)[i])
			return false;
	return true;
}

#endif

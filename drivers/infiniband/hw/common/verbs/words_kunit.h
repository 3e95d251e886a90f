/* SPDX-License-Identifier: GPL-2.0 */
/* For the drivers' suites: what the card reads and writes, as literal big-endian words. */
#ifndef MLX_WORDS_KUNIT_H
#define MLX_WORDS_KUNIT_H

#include <kunit/test.h>
#include <linux/unaligned.h>

/* Contexts are given as the words that are not 0, by offset. */
struct word {
	u32 offset;
	u32 value;
};

static inline void fill(void *context, size_t size, const struct word *words, size_t count)
{
	memset(context, 0, size);
	for (size_t i = 0; i < count; i++)
		*(__be32 *)(context + words[i].offset) = cpu_to_be32(words[i].value);
}

#define FILL(context, words) fill(context, sizeof(*(context)), words, ARRAY_SIZE(words))

static inline void expect_words(struct kunit *test, const void *at, const u32 *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		KUNIT_EXPECT_EQ_MSG(test, get_unaligned_be32(at + 4 * i), words[i], "word %zu", i);
}

#define EXPECT_WORDS(test, at, ...) \
	expect_words(test, at, (const u32[]){ __VA_ARGS__ }, COUNT_WORDS(__VA_ARGS__))
#define COUNT_WORDS(...) (sizeof((const u32[]){ __VA_ARGS__ }) / sizeof(u32))

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two unprivileged users side by side. The bystander moves a secret and checks it. The wild one
 * makes seeded, senseless calls, a new process for each round, and checks what it is given.
 */
#ifndef WILD_H
#define WILD_H

#include <grp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include "verbs_rig.h"

#define BYSTANDER_UID	1001
#define WILD_UID	1002
#define ROUND_SECONDS	120
#define SECRET		0x2154455243455321ULL

struct bystander {
	atomic_uint exchanges;
	/* More than the wild user could know. */
	uint64_t address;
	uint32_t key;
};

struct tally {
	atomic_uint accepted, refused;
};

static struct tally *tally;
static __thread unsigned short dice[3];

static inline void seed_dice(unsigned int seed, unsigned int thread)
{
	memcpy(dice, &(uint64_t){ (seed * 4ULL + thread) * 0x9e3779b97f4a7c15 >> 16 }, sizeof(dice));
}

static inline uint32_t below(uint32_t limit)
{
	return nrand48(dice) % limit;
}

#define ONE_OF(array) ((array)[below(COUNT(array))])

/* An edge of some field's range, or a neighbour of the value that was meant. */
static inline uint32_t wild_word(uint32_t meant)
{
	uint32_t bit = 1U << below(32);
	const uint32_t choices[] = {
		0, 1, UINT32_MAX, bit, bit - 1, below(256), meant + 1, meant - 1, meant ^ bit,
	};

	return ONE_OF(choices);
}

static inline void count_call(bool accepted)
{
	atomic_fetch_add(accepted ? &tally->accepted : &tally->refused, 1);
}

/* A kernel address, as x86-64 lays them out, or the poison of its allocators or its compiler. */
static inline bool is_kernel_word(uint64_t word)
{
	uint32_t low = word, offset = low & 0xffffff;

	if (word >> 32 == UINT32_MAX)
		return low >> 24 > 0x80 && low >> 24 < 0xe0 && offset && offset != 0xffffff;
	return (word >= 0xffff880000000000 && word < 0xffffff0000000000) ||
	       low == 0x6b6b6b6b || low == 0x5a5a5a5a || low == 0xfefefefe;
}

static inline void check_nothing_leaks(const char *where, const void *bytes, size_t size)
{
	for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, bytes + at, sizeof(word));
		if (word == SECRET || is_kernel_word(word))
			errx(1, "%s has %#lx at byte %zu of %zu", where, word, at, size);
	}
}

static inline void fill_with_secret(uint64_t *words, size_t count, uint64_t serial)
{
	for (size_t i = 0; i < count; i++)
		words[i] = i % 4 == 3 ? serial + i : SECRET;
}

static inline void *map_shared(void)
{
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(page != MAP_FAILED);
	return page;
}

static inline pid_t fork_as(uid_t user)
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (child)
		return child;
	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 8 << 20, 8 << 20 }));
	CHECK(!setgroups(0, NULL) && !setgid(user) && !setuid(user));
	CHECK(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	return 0;
}

static inline void await_exchanges(pid_t child, struct bystander *bystander)
{
	unsigned int before = bystander->exchanges;

	for (int ms = 0; bystander->exchanges - before < 2; ms++) {
		if (waitpid(child, NULL, WNOHANG) || ms > 3 * PATIENCE_MS)
			errx(1, "the bystander has stopped");
		usleep(1000);
	}
}

/* The user may wreck its own library, and die by a signal. No call may hang, though. */
static inline int run_wild(unsigned int seed, unsigned int rounds,
			   void (*stand_by)(struct bystander *bystander),
			   void (*play_round)(unsigned int seed, const struct bystander *known))
{
	struct bystander *bystander = map_shared();
	unsigned int wrecked = 0;
	pid_t steady = fork_as(BYSTANDER_UID);

	if (!steady)
		stand_by(bystander);
	tally = map_shared();
	await_exchanges(steady, bystander);
	for (unsigned int round = seed; round < seed + rounds; round++) {
		const struct bystander known = { .address = bystander->address, .key = bystander->key };
		pid_t child = fork_as(WILD_UID);
		int status;

		if (!child) {
			munmap(bystander, PAGE);
			alarm(ROUND_SECONDS);
			seed_dice(round, 0);
			play_round(round, &known);
			_exit(0);
		}
		CHECK(waitpid(child, &status, 0) == child);
		if (WIFEXITED(status) && WEXITSTATUS(status))
			errx(1, "the round with seed %u failed", round);
		if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
			errx(1, "the round with seed %u hung", round);
		if (WIFSIGNALED(status))
			warnx("the round with seed %u ended: %s", round, strsignal(WTERMSIG(status)));
		wrecked += WIFSIGNALED(status);
		await_exchanges(steady, bystander);
	}
	CHECK(!kill(steady, SIGKILL) && waitpid(steady, NULL, 0) == steady);
	printf("accepted %u refused %u wrecked %u exchanges %u\n", tally->accepted, tally->refused,
	       wrecked, bystander->exchanges);
	return 0;
}

#endif

// SPDX-License-Identifier: GPL-2.0
/*
 * A plugin for QEMU that keeps a tally for each block of the guest's code, in a
 * file that bench/tally.py reads while the guest runs. Its one argument is
 *
 *	instructions=FILE	how many the block has executed
 *	moves=FILE		how often it needed a cache line from another processor
 *
 * Unlike sampling in the guest, it sees code that runs with interrupts off.
 */
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "qemu_api.h"

#define MAX_BLOCKS	(1 << 22)
#define LINE_BYTES	64
#define MAX_LINES	((2UL << 30) / LINE_BYTES)

struct block {
	uint64_t address;
	uint64_t instructions;
	uint64_t tally;
};

static struct {
	uint64_t started;	/* by the reader, since following lines is slow */
	uint64_t count;
	struct block blocks[MAX_BLOCKS];
} *file;

/* The processors whose caches have each line. The caches never evict. */
static uint8_t holders[MAX_LINES];

int qemu_plugin_version = QEMU_API_VERSION;

static void executed(unsigned int cpu __attribute__((unused)), void *data)
{
	struct block *block = data;

	block->tally += block->instructions;
}

/* Processors race here, which loses a few counts and invents none. */
static void accessed(unsigned int cpu, uint32_t access, uint64_t address, void *data)
{
	struct block *block = data;
	uint8_t own = 1 << cpu, before, after;
	uint64_t line;

	if (!file->started)
		return;
	line = qemu_plugin_hwaddr_phys_addr(qemu_plugin_get_hwaddr(access, address)) / LINE_BYTES;
	if (line >= MAX_LINES)
		return;
	before = holders[line];
	after = qemu_plugin_mem_is_store(access) ? own : before | own;
	if (after == before)
		return;
	holders[line] = after;
	block->tally += before != 0;
}

static struct block *new_block(const struct qemu_block *code)
{
	uint64_t index = __atomic_fetch_add(&file->count, 1, __ATOMIC_RELAXED);

	if (index >= MAX_BLOCKS)
		errx(1, "the guest has run more than %d blocks of code; choose fewer rows", MAX_BLOCKS);
	file->blocks[index].address = qemu_plugin_tb_vaddr(code);
	file->blocks[index].instructions = qemu_plugin_tb_n_insns(code);
	return &file->blocks[index];
}

static void count_instructions(struct qemu_block *code, void *data __attribute__((unused)))
{
	qemu_plugin_register_vcpu_tb_exec_cb(code, executed, QEMU_NO_REGISTERS, new_block(code));
}

/* The kernel's code has the upper half of the addresses. */
static void count_moves(struct qemu_block *code, void *data __attribute__((unused)))
{
	struct block *block;

	if ((int64_t)qemu_plugin_tb_vaddr(code) >= 0)
		return;
	block = new_block(code);
	for (size_t i = 0; i < block->instructions; i++)
		qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(code, i), accessed,
						 QEMU_NO_REGISTERS, QEMU_LOADS_AND_STORES, block);
}

int qemu_plugin_install(uint64_t plugin, const void *facts __attribute__((unused)), int argc,
			char **argv)
{
	const char *equals = argc == 1 ? strchr(argv[0], '=') : NULL;
	bool moves = equals && !strncmp(argv[0], "moves=", strlen("moves="));
	int fd;

	if (!equals)
		errx(2, "the argument is instructions=FILE or moves=FILE");
	fd = open(equals + 1, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0 || ftruncate(fd, sizeof(*file)))
		err(1, "%s", equals + 1);
	file = mmap(NULL, sizeof(*file), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (file == MAP_FAILED)
		err(1, "%s", equals + 1);
	close(fd);
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, moves ? count_moves : count_instructions, NULL);
	return 0;
}

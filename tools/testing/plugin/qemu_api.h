/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The calls of QEMU's plugin interface that tally.c makes. Debian ships no
 * header for them. A QEMU that lacks this version refuses the plugin, and says so.
 */
#ifndef QEMU_API_H
#define QEMU_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QEMU_API_VERSION	7
#define QEMU_NO_REGISTERS	0
#define QEMU_LOADS_AND_STORES	3

struct qemu_block;
struct qemu_instruction;
struct qemu_location;

typedef void on_translation(struct qemu_block *block, void *data);
typedef void on_execution(unsigned int cpu, void *data);
typedef void on_access(unsigned int cpu, uint32_t access, uint64_t address, void *data);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, on_translation *call, void *data);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *block, on_execution *call,
					  int registers, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_instruction *instruction, on_access *call,
				      int registers, int kinds, void *data);

uint64_t qemu_plugin_tb_vaddr(const struct qemu_block *block);
size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);

bool qemu_plugin_mem_is_store(uint32_t access);
struct qemu_location *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
uint64_t qemu_plugin_hwaddr_phys_addr(const struct qemu_location *location);

/* What QEMU looks for in a plugin. */
extern int qemu_plugin_version;
int qemu_plugin_install(uint64_t plugin, const void *facts, int argc, char **argv);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands between libibverbs and the kernel. It spoils one word of a genuine command, checks each
 * reply, and notes where the queues and doorbells are. So it needs to know no driver's ABI.
 */
#ifndef WILD_TAP_H
#define WILD_TAP_H

#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <rdma/rdma_user_ioctl.h>
#include "wild.h"

static struct {
	unsigned int spoil;	/* the Nth command from now, unless 0 */
	uint32_t spared;	/* a value that stays as it is, unless 0 */
	bool noting;
	struct mapping {
		uint32_t *words;
		size_t count;
		bool is_card, is_kernels;
	} mappings[64];
} tap;

/* A longer attribute is behind a pointer, and so is every output. */
static uint32_t *word_of(struct ib_uverbs_attr *attr)
{
	if (attr->len > sizeof(attr->data) && below(16))
		return (uint32_t *)attr->data + below(attr->len / 4);
	return (uint32_t *)&attr->data;
}

static struct ib_uverbs_attr *attribute_of(struct ib_uverbs_ioctl_hdr *command)
{
	struct ib_uverbs_attr *one = &command->attrs[below(command->num_attrs)];
	struct ib_uverbs_attr *other = &command->attrs[below(command->num_attrs)];

	return one->len > other->len ? one : other;
}

static long send_spoilt(int fd, struct ib_uverbs_ioctl_hdr *command)
{
	struct ib_uverbs_attr *attr = attribute_of(command), meant = *attr;
	uint32_t *word = word_of(attr), old = *word, wild = wild_word(old);
	long result;

	if (attr->len && !below(12))
		attr->len = below(attr->len);
	else if (!tap.spared || old != tap.spared)
		*word = wild;
	result = syscall(SYS_ioctl, fd, RDMA_VERBS_IOCTL, command);
	count_call(!result);
	if (*word == wild)
		*word = old;
	attr->len = meant.len;
	return result;
}

int ioctl(int fd, unsigned long request, ...)
{
	struct ib_uverbs_ioctl_hdr *command;
	va_list args;
	long result;

	va_start(args, request);
	command = va_arg(args, void *);
	va_end(args);
	if (request != RDMA_VERBS_IOCTL || !command->num_attrs)
		return syscall(SYS_ioctl, fd, request, command);
	if (tap.spoil && !--tap.spoil)
		result = send_spoilt(fd, command);
	else
		result = syscall(SYS_ioctl, fd, request, command);
	for (struct ib_uverbs_attr *attr = command->attrs;
	     attr < command->attrs + command->num_attrs; attr++)
		if (attr->flags & UVERBS_ATTR_F_VALID_OUTPUT)
			check_nothing_leaks("a reply", (void *)attr->data, attr->len);
	return result;
}

/* The cards' pages are mapped for writing only. */
void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *memory = (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);

	for (size_t i = 0; tap.noting && memory != MAP_FAILED && i < COUNT(tap.mappings); i++) {
		if (!tap.mappings[i].words) {
			tap.mappings[i] = (struct mapping){ memory, size / 4, protection == PROT_WRITE,
							    fd >= 0 && protection & PROT_READ };
			break;
		}
	}
	return memory;
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return mmap(address, size, protection, flags, fd, offset);
}

int munmap(void *memory, size_t size)
{
	for (size_t i = 0; i < COUNT(tap.mappings); i++)
		if (tap.mappings[i].words == memory)
			tap.mappings[i] = (struct mapping){};
	return syscall(SYS_munmap, memory, size);
}

static void check_kernels_queues(void)
{
	for (size_t i = 0; i < COUNT(tap.mappings); i++)
		if (tap.mappings[i].is_kernels)
			check_nothing_leaks("a queue", tap.mappings[i].words, 4 * tap.mappings[i].count);
}

/* Changes a word of a queue, near one that is in use; or rings a doorbell with nonsense. */
static void scribble_on(const struct mapping *mapping)
{
	size_t at = below(mapping->count);

	if (mapping->is_card) {
		at = below(16) * 2;
		*(volatile uint64_t *)&mapping->words[at] =
			htobe64((uint64_t)wild_word(below(256)) << 32 | wild_word(below(256) << 8));
		return;
	}
	for (size_t left = mapping->count; left && !mapping->words[at]; left--)
		at = (at + 1) % mapping->count;
	at = (at + below(4)) % mapping->count;
	mapping->words[at] = below(2) ? wild_word(mapping->words[at]) :
					htobe32(wild_word(be32toh(mapping->words[at])));
}

static void scribble(void)
{
	for (size_t i = 0; i < COUNT(tap.mappings); i++)
		if (tap.mappings[i].count && !below(3))
			scribble_on(&tap.mappings[i]);
}

#endif

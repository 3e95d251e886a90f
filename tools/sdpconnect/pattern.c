// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <string.h>

#include "sdpconnect.h"

/* Different for every place in a message and for every message, so moved data shows too. */
static uint64_t word_at(const struct job *job, uint32_t number, uint32_t offset)
{
	uint64_t word = (job->seed + ((uint64_t)offset << 29) + number) * 0x9e3779b97f4a7c15;

	return htole64(word ^ word >> 32);
}

void fill_message(const struct job *job, uint32_t number, unsigned char *message)
{
	uint32_t offset = 0;
	uint64_t word;

	for (; offset + sizeof(word) <= job->size; offset += sizeof(word)) {
		word = word_at(job, number, offset);
		memcpy(message + offset, &word, sizeof(word));
	}
	word = word_at(job, number, offset);
	memcpy(message + offset, &word, job->size - offset);
}

uint64_t check_message(const struct job *job, uint32_t number, const unsigned char *message)
{
	for (uint32_t offset = 0; offset < job->size; offset += sizeof(uint64_t)) {
		uint64_t word = word_at(job, number, offset);
		const unsigned char *wanted = (const unsigned char *)&word;

		if (offset + sizeof(word) <= job->size &&
		    !memcmp(message + offset, wanted, sizeof(word)))
			continue;
		for (uint32_t i = 0; i < sizeof(word) && offset + i < job->size; i++)
			if (message[offset + i] != wanted[i])
				return (uint64_t)number * job->size + offset + i;
	}
	return VERDICT_GOOD;
}

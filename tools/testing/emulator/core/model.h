/* SPDX-License-Identifier: GPL-2.0 */
/* The card models that the `card` command offers. */
#ifndef IBEMU_MODEL_H
#define IBEMU_MODEL_H

#include <stdio.h>

#include "core/base.h"

struct card_model {
	const char *name;
	/*
	 * Makes a card that listens for QEMU on @socket_path. Returns 0 or a
	 * negative errno. adapter_init() cannot be undone, so it comes after
	 * all that can fail. Both strings are only lent.
	 */
	int (*create)(const struct card_model *model, const char *name, const char *socket_path);
	SLIST_ENTRY(card_model) link;
};

/* A model calls this from a constructor. */
void card_model_register(struct card_model *model);
const struct card_model *card_model_find(const char *name);
/* Their names, each after a space. */
void card_models_print(FILE *out);

#endif

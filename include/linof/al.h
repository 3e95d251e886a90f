/* SPDX-License-Identifier: GPL-2.0 */
/**
 * DOC: The access layer
 *
 * The main headers of ib_al. docs/access-layer.md is the guide.
 */
#ifndef LINOF_AL_H
#define LINOF_AL_H

#include <linof/adapter.h>
#include <linof/mad.h>
#include <linof/pnp.h>

#endif

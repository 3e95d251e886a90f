// SPDX-License-Identifier: GPL-2.0
/*
 * The files that every message passes through are compiled as one, so that calls from layer to
 * layer can be inlined. For a small message those calls would cost as much as the work itself.
 */
#include "cq.c"
#include "ddp.c"
#include "message.c"
#include "mpa_frame.c"
#include "receive.c"
#include "region_access.c"
#include "rq.c"
#include "sq.c"
#include "stream.c"
#include "stream_tcp.c"
#include "transmit.c"

/* SPDX-License-Identifier: GPL-2.0 */
/* Steps of a handshake on the fake link, where a connects and b listens. */
#ifndef CM_STEPS_KUNIT_H
#define CM_STEPS_KUNIT_H

#include "fake_link_kunit.h"

#define A_QPN		0x111
#define B_QPN		0x222
#define RETRIES		2

void expect_event(struct fake_end *end, enum ib_cm_event_type event);
void expect_rejected(struct fake_end *end, enum ib_cm_rej_reason reason);
unsigned long counted(struct fake_end *end, enum cm_tally tally, enum cm_kind kind);
struct ib_cm_req_param req_param(struct fake *fake);
struct ib_cm_id *send_req_with(struct fake *fake, struct ib_cm_req_param param);
struct ib_cm_id *send_req(struct fake *fake);
struct ib_cm_id *receive_req(struct fake *fake);
int send_rep(struct ib_cm_id *id);
struct ib_cm_id *accept_req(struct fake *fake);
struct ib_cm_id *establish(struct fake *fake);
void start_afresh(struct fake *fake);

#endif

// SPDX-License-Identifier: GPL-2.0
/* Asks the other end of the cable for its name, by directed route: that needs no subnet manager. */
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <unistd.h>

#include "vstat.h"

#define PERMISSIVE_LID	0xffff
#define TIMEOUT_MS	500
#define RETRIES		1

static bool exchange(int umad_port, void *umad)
{
	int agent = umad_register(umad_port, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL);
	int length = sizeof(struct umad_smp);

	umad_set_addr(umad, PERMISSIVE_LID, 0, 0, 0);
	/* A request that has timed out comes back too, with a status. */
	return agent >= 0 && !umad_send(umad_port, agent, umad, length, TIMEOUT_MS, RETRIES) &&
	       umad_recv(umad_port, umad, &length, TIMEOUT_MS * (RETRIES + 2)) >= 0 &&
	       !umad_status(umad);
}

static void ask(int umad_port, unsigned int port)
{
	void *umad = umad_alloc(1, umad_size() + sizeof(struct umad_smp));
	struct umad_smp *smp;

	if (!umad)
		return;
	smp = umad_get_mad(umad);
	*smp = (struct umad_smp){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
		.class_version = 1,
		.method = UMAD_METHOD_GET,
		.hop_cnt = 1,
		.tid = htobe64(getpid()),
		.attr_id = htobe16(UMAD_SM_ATTR_NODE_DESC),
		.dr_slid = htobe16(PERMISSIVE_LID),
		.dr_dlid = htobe16(PERMISSIVE_LID),
		.initial_path = { 0, port },
	};
	if (exchange(umad_port, umad) && !(be16toh(smp->status) & ~UMAD_SMP_DIRECTION))
		report_text("link_partner", "%.*s", (int)sizeof(smp->data), (char *)smp->data);
	umad_free(umad);
}

void report_link_partner(const char *device, unsigned int port)
{
	int umad_port;

	/* Without ib_umad, libibumad would complain on standard error. */
	if (!exists(IB_UMAD_ABI_DIR))
		return;
	umad_port = umad_open_port(device, port);
	if (umad_port < 0)
		return;
	ask(umad_port, port);
	umad_close_port(umad_port);
}

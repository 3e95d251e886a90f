// SPDX-License-Identifier: GPL-2.0
/*
 *	madsend PORT LID [GID SL]
 *
 * Sends the connection manager's messages on standard input, 256 bytes each,
 * from that port of the first adapter. Answers go to the kernel's own manager.
 */
#include <arpa/inet.h>
#include <err.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <stdio.h>
#include <stdlib.h>

#define CM_CLASS_VERSION 2

int main(int argc, char **argv)
{
	ib_mad_addr_t *address;
	int port, agent;
	void *message;

	if (argc != 3 && argc != 5)
		errx(2, "usage: madsend PORT LID [GID SL]");
	port = umad_open_port(NULL, (int)strtol(argv[1], NULL, 0));
	agent = port < 0 ? port : umad_register(port, UMAD_CLASS_CM, CM_CLASS_VERSION, 0, NULL);
	message = umad_alloc(1, umad_size() + sizeof(struct umad_packet));
	if (agent < 0 || !message)
		errx(1, "cannot open the port");

	umad_set_addr(message, (int)strtol(argv[2], NULL, 0), 1, 0, UMAD_QKEY);
	address = umad_get_mad_addr(message);
	if (argc == 5) {
		address->grh_present = 1;
		address->hop_limit = UINT8_MAX;
		address->sl = strtoul(argv[4], NULL, 0);
		if (inet_pton(AF_INET6, argv[3], address->gid) != 1)
			errx(2, "%s is not a GID", argv[3]);
	}

	while (fread(umad_get_mad(message), sizeof(struct umad_packet), 1, stdin))
		if (umad_send(port, agent, message, sizeof(struct umad_packet), 0, 0))
			err(1, "umad_send");
	return 0;
}

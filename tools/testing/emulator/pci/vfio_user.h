/* SPDX-License-Identifier: GPL-2.0 */
/* One vfio-user request, between the socket and the code that serves it. */
#ifndef IBEMU_VFIO_USER_H
#define IBEMU_VFIO_USER_H

#include "pci/pci.h"

#define VFIO_MAX_FDS 16
#define VFIO_MAX_DATA 4096
#define VFIO_MAX_BODY (VFIO_MAX_DATA + 64)

struct vfio_request {
	u16 command;
	const u8 *body;
	u32 size;
	/* A handler that keeps a descriptor leaves -1 in its place. */
	int *fds;
	unsigned int fd_count;
	u8 *reply;		/* room for VFIO_MAX_BODY bytes */
	u32 reply_size;
	int reply_fd;		/* only lent; -1 for none */
};

/* Returns 0 or a negative errno. */
int vfio_serve(struct pci_device *pci, struct vfio_request *request);
/* Takes back all that the client lent, and resets the device. */
void vfio_client_gone(struct pci_device *pci);

#endif

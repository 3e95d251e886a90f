// SPDX-License-Identifier: GPL-2.0
/* The vfio-user socket: connections, framing and passed descriptors. */
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "pci/vfio_user.h"

#define FLAG_REPLY BIT(0)
#define FLAG_NO_REPLY BIT(4)
#define FLAG_ERROR BIT(5)

struct header {
	u16 id;
	u16 command;
	u32 size;
	u32 flags;
	u32 error;
};

struct message {
	struct header header;
	u8 body[VFIO_MAX_BODY];
};

struct vfio_connection {
	struct watch watch;
	struct pci_device *pci;
	u8 input[4 * sizeof(struct message)];
	size_t filled;
	/*
	 * A read ends with the message that carries descriptors, so they belong
	 * to the one that reaches as far as @fds_end.
	 */
	int fds[VFIO_MAX_FDS];
	unsigned int fd_count;
	size_t fds_end;
};

static void close_fds(struct vfio_connection *connection)
{
	while (connection->fd_count) {
		int fd = connection->fds[--connection->fd_count];

		if (fd >= 0)
			close(fd);
	}
}

static void disconnect(struct vfio_connection *connection)
{
	struct pci_device *pci = connection->pci;

	close_fds(connection);
	watch_stop(&connection->watch);
	close(connection->watch.fd);
	free(connection);
	pci->connection = NULL;
	vfio_client_gone(pci);
}

static bool receive(struct vfio_connection *connection)
{
	union {
		struct cmsghdr alignment;
		u8 bytes[CMSG_SPACE(sizeof(connection->fds))];
	} control;
	struct iovec room = {
		.iov_base = connection->input + connection->filled,
		.iov_len = sizeof(connection->input) - connection->filled,
	};
	struct msghdr message = {
		.msg_iov = &room,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t length = recvmsg(connection->watch.fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	struct cmsghdr *rights;

	if (length <= 0)
		return length < 0 && errno == EAGAIN;
	connection->filled += length;

	rights = CMSG_FIRSTHDR(&message);
	if (rights && rights->cmsg_type == SCM_RIGHTS) {
		close_fds(connection);
		connection->fd_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(connection->fds, CMSG_DATA(rights), connection->fd_count * sizeof(int));
		connection->fds_end = connection->filled;
	}
	return true;
}

static bool send_reply(int socket_fd, struct message *reply, int fd)
{
	union {
		struct cmsghdr rights;
		u8 bytes[CMSG_SPACE(sizeof(fd))];
	} control = { .bytes = {} };
	struct iovec data = { .iov_base = reply, .iov_len = reply->header.size };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

	if (fd >= 0) {
		control.rights.cmsg_len = CMSG_LEN(sizeof(fd));
		control.rights.cmsg_level = SOL_SOCKET;
		control.rights.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.rights), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return sendmsg(socket_fd, &message, MSG_NOSIGNAL) == reply->header.size;
}

static bool serve(struct vfio_connection *connection, const struct header *header, size_t start)
{
	bool has_fds = start + header->size >= connection->fds_end;
	struct message reply;
	struct vfio_request request = {
		.command = header->command,
		.body = connection->input + start + sizeof(*header),
		.size = header->size - sizeof(*header),
		.fds = connection->fds,
		.fd_count = has_fds ? connection->fd_count : 0,
		.reply = reply.body,
		.reply_fd = -1,
	};
	int error = vfio_serve(connection->pci, &request);

	if (has_fds)
		close_fds(connection);
	if (header->flags & FLAG_NO_REPLY)
		return true;

	reply.header = *header;
	reply.header.size = sizeof(*header) + (error ? 0 : request.reply_size);
	reply.header.flags = error ? FLAG_REPLY | FLAG_ERROR : FLAG_REPLY;
	reply.header.error = -error;
	return send_reply(connection->watch.fd, &reply, request.reply_fd);
}

static bool serve_all(struct vfio_connection *connection)
{
	struct header header;
	size_t start = 0;

	while (connection->filled - start >= sizeof(header)) {
		memcpy(&header, connection->input + start, sizeof(header));
		if (header.size < sizeof(header) || header.size > sizeof(struct message)) {
			log_line("%s: a vfio-user message of %u bytes ends the connection",
				 connection->pci->node->name, header.size);
			return false;
		}
		if (header.size > connection->filled - start)
			break;
		if (!serve(connection, &header, start))
			return false;
		start += header.size;
	}
	connection->filled -= start;
	connection->fds_end -= MIN(start, connection->fds_end);
	memmove(connection->input, connection->input + start, connection->filled);
	return true;
}

static void connection_ready(struct watch *watch)
{
	struct vfio_connection *connection = container_of(watch, struct vfio_connection, watch);

	if (!receive(connection) || !serve_all(connection))
		disconnect(connection);
}

static void listener_ready(struct watch *watch)
{
	struct pci_device *pci = container_of(watch, struct pci_device, listener);
	int fd = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0)
		return;
	if (pci->connection) {
		log_line("%s: refusing a second machine; the card is in use", pci->node->name);
		close(fd);
		return;
	}
	pci->connection = allocate(sizeof(*pci->connection));
	pci->connection->pci = pci;
	pci->connection->watch.fd = fd;
	pci->connection->watch.ready = connection_ready;
	watch_start(&pci->connection->watch);
}

int pci_listen(struct pci_device *pci, const struct pci_identity *identity,
	       const char *socket_path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strlen(socket_path);
	int fd, error;

	if (length >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, socket_path, length + 1);

	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	pci->identity = identity;
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 1))
		error = -errno;
	else
		error = pci_memory_create(pci);
	if (error) {
		close(fd);
		return error;
	}
	pci->listener.fd = fd;
	return 0;
}

void pci_start(struct pci_device *pci, struct node *node, const struct pci_ops *ops)
{
	pci->node = node;
	pci->ops = ops;
	pci_config_reset(pci);
	pci_interrupts_init(pci);
	pci->listener.ready = listener_ready;
	watch_start(&pci->listener);
}

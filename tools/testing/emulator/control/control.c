// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "control/control.h"
#include "core/loop.h"

#define LONGEST_LINE 8192

struct client {
	struct watch watch;
	size_t used;
	bool overlong;		/* the start of this line did not fit */
	char input[LONGEST_LINE];
};

static bool answer(struct client *client, char *line)
{
	size_t length;
	char *text;
	FILE *reply;
	bool sent;

	reply = open_memstream(&text, &length);
	if (!reply)
		err(1, "cannot build a reply");
	if (client->overlong)
		fprintf(reply, "error a line may have at most %d bytes\n", LONGEST_LINE);
	else
		command_run(line, reply);
	client->overlong = false;
	fclose(reply);

	sent = send(client->watch.fd, text, length, MSG_NOSIGNAL) == (ssize_t)length;
	free(text);
	return sent;
}

static bool serve(struct client *client)
{
	ssize_t got = read(client->watch.fd, client->input + client->used,
			   sizeof(client->input) - client->used);

	if (got <= 0)
		return false;
	client->used += got;

	for (;;) {
		char *end = memchr(client->input, '\n', client->used);

		if (!end)
			break;
		*end++ = '\0';
		if (!answer(client, client->input))
			return false;
		client->used -= end - client->input;
		memmove(client->input, end, client->used);
	}
	if (client->used == sizeof(client->input)) {
		client->overlong = true;
		client->used = 0;
	}
	return true;
}

static void client_ready(struct watch *watch)
{
	struct client *client = container_of(watch, struct client, watch);

	if (serve(client))
		return;
	watch_stop(watch);
	close(watch->fd);
	free(client);
}

static void accept_client(struct watch *listener)
{
	/* A client that reads no replies is dropped, or it would stall the fabric. */
	const struct timeval patience = { .tv_sec = 2 };
	int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
	struct client *client;

	if (fd < 0)
		return;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	client = allocate(sizeof(*client));
	client->watch = (struct watch){ .fd = fd, .ready = client_ready };
	watch_start(&client->watch);
}

int control_listen(const char *path)
{
	static struct watch listener = { .ready = accept_client };
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path));

	listener.fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener.fd < 0)
		return -errno;
	if (bind(listener.fd, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener.fd, SOMAXCONN)) {
		int error = errno;

		close(listener.fd);
		return -error;
	}
	watch_start(&listener);
	return 0;
}

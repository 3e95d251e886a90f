// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>

#include "libsdp.h"

/* O_NONBLOCK, so that a FIFO in the file's place cannot stop the program. */
#define APPENDING (O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

struct log_settings log_settings = { TO_STDERR, NULL, ERROR };

/* Passes @fd on if it is the user's own, and no second name of another file. */
static int if_own(int fd)
{
	struct stat status;

	if (fd < 0 || (!fstat(fd, &status) && status.st_uid == geteuid() &&
		       (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink == 1))))
		return fd;
	close_quietly(fd);
	return fail(EPERM);
}

static int open_in_own_folder(const char *name)
{
	char path[PATH_MAX];
	int folder, fd;

	snprintf(path, sizeof(path), "/tmp/%s.%u", name, geteuid());
	mkdir(path, 0700);
	folder = if_own(open(path, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
	if (folder < 0)
		return -1;
	fd = openat(folder, "log", APPENDING, 0600);
	close_quietly(folder);
	return fd;
}

/* Opened for each line: programs close descriptors that they do not know, and logs are rotated. */
static int open_log(const char *name)
{
	char path[PATH_MAX];

	if (*name != '/' && geteuid())
		return if_own(open_in_own_folder(name));
	snprintf(path, sizeof(path), "%s%s", *name == '/' ? "" : "/var/log/", name);
	return if_own(open(path, APPENDING, 0600));
}

static bool append_to_file(const char *line)
{
	static atomic_flag complained = ATOMIC_FLAG_INIT;
	int fd = open_log(log_settings.file);
	char when[sizeof("2000-01-01T00:00:00Z")];
	struct tm fields;

	if (fd < 0) {
		if (!atomic_flag_test_and_set(&complained))
			dprintf(STDERR_FILENO,
				"libsdp: cannot log to %s (%m): it must be this user's own file, and no link\n",
				log_settings.file);
		return false;
	}
	strftime(when, sizeof(when), "%FT%TZ", gmtime_r(&(time_t){ time(NULL) }, &fields));
	dprintf(fd, "%s %s\n", when, line);
	close_quietly(fd);
	return true;
}

void say(enum level level, const char *format, ...)
{
	int saved = errno, length;
	char line[1024];
	va_list args;

	if (level < log_settings.min_level)
		return;
	length = snprintf(line, sizeof(line), "libsdp: %s[%d]: ", program_name(), getpid());
	va_start(args, format);
	vsnprintf(line + length, sizeof(line) - length, format, args);
	va_end(args);
	for (unsigned char *c = (unsigned char *)line; *c; c++)
		if (*c < ' ' || *c == 0x7f)
			*c = '?';
	if (log_settings.destination == TO_SYSLOG)
		syslog(level == ERROR ? LOG_ERR : level == WARNING ? LOG_WARNING : LOG_INFO, "%s",
		       line);
	else if (log_settings.destination == TO_STDERR || !append_to_file(line))
		dprintf(STDERR_FILENO, "%s\n", line);
	errno = saved;
}

// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "vstat.h"

#define FORMAT_PATH(path, format) do {				\
	va_list args;						\
								\
	va_start(args, format);					\
	vsnprintf(path, sizeof(path), format, args);		\
	va_end(args);						\
} while (0)

struct text first_line(const char *path_format, ...)
{
	struct text text = { "" };
	char path[PATH_MAX];
	FILE *file;

	FORMAT_PATH(path, path_format);
	file = fopen(path, "r");
	if (!file)
		return text;
	if (!fgets(text.chars, sizeof(text.chars), file))
		text.chars[0] = '\0';
	fclose(file);
	*strchrnul(text.chars, '\n') = '\0';
	return text;
}

struct text link_name(const char *path_format, ...)
{
	char path[PATH_MAX], target[PATH_MAX] = "";
	struct text text = { "" };

	FORMAT_PATH(path, path_format);
	if (readlink(path, target, sizeof(target) - 1) > 0)
		snprintf(text.chars, sizeof(text.chars), "%s", basename(target));
	return text;
}

bool exists(const char *path_format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, path_format);
	return !access(path, F_OK);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int for_each_name(void (*visit)(const char *name, void *context), void *context,
		  const char *path_format, ...)
{
	struct dirent **entries;
	char path[PATH_MAX];
	int count;

	FORMAT_PATH(path, path_format);
	count = scandir(path, &entries, is_visible, versionsort);
	if (count < 0)
		return 0;
	for (int i = 0; i < count; i++) {
		visit(entries[i]->d_name, context);
		free(entries[i]);
	}
	free((void *)entries);
	return count;
}

// SPDX-License-Identifier: GPL-2.0
/* SRP's add_target string, which is the input. */
#include <linux/ctype.h>
#include <linux/in6.h>

#include "drivers/infiniband/ulp/srp/iu.h"
#include "fuzz.h"

static int parse(struct srp_options *options, const char *text)
{
	struct srp_why why = {};
	int err;

	memset(options, 0, sizeof(*options));
	err = srp_options_parse(options, text, NULL, &why);
	CHECK(err ? err == -EINVAL && *why.text : !*why.text);
	return err;
}

static void check_bounds(const struct srp_options *options)
{
	sa_family_t from = options->src.ss_family, to = options->dest.ss_family;

	CHECK(options->pkey <= U16_MAX && options->ch_count <= SRP_MAX_CHANNELS);
	CHECK(options->cmd_sg_entries <= SRP_MAX_DESCRIPTORS);
	CHECK(options->sg_tablesize <= SG_MAX_SEGMENTS && options->tl_retry_count <= 7);
	CHECK(!options->max_it_iu_size || options->max_it_iu_size >= SRP_MIN_IU_LEN);
	CHECK((options->queue_size | options->max_sect | options->max_cmd_per_lun |
	       options->target_can_queue | options->comp_vector) <= INT_MAX);
	CHECK(!to || to == AF_INET || to == AF_INET6);
	CHECK(!to || !from || from == to);
}

/* The same target, as Windows' Notepad would save a list of it: a line each, and loosely typed. */
static char *retyped(const char *text)
{
	char *copy = malloc(4 * strlen(text) + sizeof("\xef\xbb\xbf\r\n")), *at = copy;
	bool in_name = true;

	at += sprintf(at, "\xef\xbb\xbf");
	for (text += str_has_prefix(text, "\xef\xbb\xbf"); *text; text++) {
		if (*text == ',' || *text == '\n' || *text == '\r') {
			at += sprintf(at, " \r\n\t");
			in_name = true;
		} else if (*text == '=' && in_name) {
			at += sprintf(at, " = ");
			in_name = false;
		} else {
			*at++ = *text < 0x80 ? toupper(*text) : *text;
		}
	}
	sprintf(at, "\r\n");
	return copy;
}

/* Repeating the target, with its names as ibsrpdm would print them, changes nothing. */
static void check_printed(const struct srp_options *options, const char *text)
{
	char *longer = malloc(strlen(text) + 128);
	struct srp_options again;

	sprintf(longer, "%s,id_ext=%016llx,ioc_guid=%016llx,pkey=%04x,service_id=%016llx", text,
		options->id_ext, options->ioc_guid, options->pkey, options->service_id);
	CHECK(!parse(&again, longer) && !memcmp(&again, options, sizeof(again)));
	free(longer);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	struct input in = { data, len };
	char *text = take_exactly(&in, strnlen(data, len) + 1);
	char *loose = retyped(text);
	struct srp_options options, again;
	int err = parse(&options, text);

	CHECK(parse(&again, loose) == err);
	if (!err) {
		CHECK(!memcmp(&again, &options, sizeof(again)));
		check_bounds(&options);
		check_printed(&options, text);
	}
	free(loose);
	free(text);
	return 0;
}

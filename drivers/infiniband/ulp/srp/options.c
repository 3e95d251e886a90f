// SPDX-License-Identifier: GPL-2.0
/* The add_target string. */
#include <linux/ctype.h>
#include <linux/hex.h>
#include <linux/inet.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <scsi/srp.h>

#include "iu.h"
#include "options.h"

#define UTF8_BOM	"\xef\xbb\xbf"
/* How much of the user's text a message repeats. */
#define QUOTED_MAX	48

enum option_flag {
	NEEDED		= BIT(0),
	NEEDED_FOR_GID	= BIT(1),	/* unless there is a dest= */
	NAMES_TARGET	= BIT(2),
};

struct option;

union option_value {
	u32 number;
	u64 id;
	union ib_gid gid;
	struct sockaddr_storage address;
};

/* @parse may overwrite the text, and says whether it was good. */
struct option_type {
	bool (*parse)(const struct option *option, char *text, struct net *net,
		      union option_value *value);
	const char *expected;	/* NULL: a number between the option's bounds */
};

struct option {
	const char *name;
	size_t offset;
	size_t size;
	const struct option_type *type;
	unsigned int flags;
	u32 min;
	u32 max;
};

static bool parse_number(const struct option *option, char *text,
			 struct net *net, union option_value *value)
{
	return !kstrtou32(text, 0, &value->number) &&
	       value->number >= option->min && value->number <= option->max;
}

static bool parse_iu_size(const struct option *option, char *text,
			  struct net *net, union option_value *value)
{
	return !kstrtou32(text, 0, &value->number) &&
	       (!value->number || value->number >= SRP_MIN_IU_LEN);
}

static bool parse_id(const struct option *option, char *text, struct net *net,
		     union option_value *value)
{
	return !kstrtou64(text, 16, &value->id);
}

static bool parse_pkey(const struct option *option, char *text, struct net *net,
		       union option_value *value)
{
	return !kstrtou32(text, 16, &value->number) && value->number <= U16_MAX;
}

static bool parse_io_class(const struct option *option, char *text,
			   struct net *net, union option_value *value)
{
	return !kstrtou32(text, 16, &value->number) &&
	       (value->number == SRP_REV16A_IB_IO_CLASS ||
		value->number == SRP_REV10_IB_IO_CLASS);
}

/* As ibsrpdm prints a GID, or as sysfs and ibstat do. */
static bool parse_gid(const struct option *option, char *text, struct net *net,
		      union option_value *value)
{
	const char *end;

	if (strchr(text, ':'))
		return in6_pton(text, -1, value->gid.raw, -1, &end) && !*end;
	if (!strncasecmp(text, "0x", 2))
		text += 2;
	return strlen(text) == 2 * sizeof(value->gid) &&
	       !hex2bin(value->gid.raw, text, sizeof(value->gid));
}

static bool parse_ip(char *text, bool needs_port, struct net *net,
		     struct sockaddr_storage *address)
{
	sa_family_t family = AF_INET;
	char *port = text;

	if (*text == '[') {
		family = AF_INET6;
		port = strchr(++text, ']');
		if (!port || (port[1] && port[1] != ':'))
			return false;
		*port++ = '\0';
	}
	strsep(&port, ":");
	return (port || !needs_port) &&
	       !inet_pton_with_scope(net, family, text, port, address);
}

static bool parse_src(const struct option *option, char *text, struct net *net,
		      union option_value *value)
{
	return parse_ip(text, false, net, &value->address);
}

static bool parse_dest(const struct option *option, char *text, struct net *net,
		       union option_value *value)
{
	return parse_ip(text, true, net, &value->address);
}

static const struct option_type number_type = { parse_number };
static const struct option_type id_type = {
	parse_id, "up to 16 hexadecimal digits"
};

static const struct option_type pkey_type = {
	parse_pkey, "up to 4 hexadecimal digits"
};

static const struct option_type gid_type = {
	parse_gid, "a GID of 32 hexadecimal digits"
};

static const struct option_type io_class_type = {
	parse_io_class, "0100 (SRP revision 16a) or ff00 (revision 10)"
};

static const struct option_type iu_size_type = {
	parse_iu_size, "a number from " __stringify(SRP_MIN_IU_LEN) " up, or 0"
};

static const struct option_type src_type = {
	parse_src, "an address such as 192.0.2.1 or [2001:db8::1]"
};

static const struct option_type dest_type = {
	parse_dest,
	"an address and port such as 192.0.2.2:5555 or [2001:db8::2]:5555"
};

#define OPTION(member, ...)						\
	{ #member, offsetof(struct srp_options, member),		\
	  sizeof_field(struct srp_options, member), __VA_ARGS__ }

static const struct option known_options[] = {
	OPTION(id_ext, &id_type, NEEDED | NAMES_TARGET),
	OPTION(ioc_guid, &id_type, NEEDED | NAMES_TARGET),
	OPTION(dgid, &gid_type, NEEDED_FOR_GID | NAMES_TARGET),
	OPTION(pkey, &pkey_type, NEEDED_FOR_GID),
	OPTION(service_id, &id_type, NEEDED_FOR_GID),
	OPTION(src, &src_type),
	OPTION(dest, &dest_type, NAMES_TARGET),
	OPTION(initiator_ext, &id_type),
	OPTION(io_class, &io_class_type),
	OPTION(max_it_iu_size, &iu_size_type),
	OPTION(max_sect, &number_type, 0, PAGE_SIZE / 512, INT_MAX),
	OPTION(queue_size, &number_type, 0, 1, INT_MAX),
	OPTION(max_cmd_per_lun, &number_type, 0, 1, INT_MAX),
	OPTION(target_can_queue, &number_type, 0, 1, INT_MAX),
	OPTION(cmd_sg_entries, &number_type, 0, 1, SRP_MAX_DESCRIPTORS),
	OPTION(allow_ext_sg, &number_type, 0, 0, INT_MAX),
	OPTION(sg_tablesize, &number_type, 0, 1, SG_MAX_SEGMENTS),
	OPTION(comp_vector, &number_type, 0, 0, INT_MAX),
	OPTION(tl_retry_count, &number_type, 0, 2, 7),
	OPTION(ch_count, &number_type, 0, 1, SRP_MAX_CHANNELS),
};

struct parser {
	struct srp_options *options;
	struct net *net;
	struct srp_why *why;
	DECLARE_BITMAP(seen, ARRAY_SIZE(known_options));
};

static const struct option *find_option(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_options); i++)
		if (!strcasecmp(name, known_options[i].name))
			return &known_options[i];
	return NULL;
}

static int quoted_len(const char *text)
{
	return strnlen(text, QUOTED_MAX);
}

static int refuse_value(const struct option *option, const char *text,
			struct srp_why *why)
{
	const char *hint = strchr(text, '=') ?
		"; put commas between options" : "";

	if (option->type->expected)
		return srp_explain(why, -EINVAL, "%s is '%*pE', but must be %s%s",
				   option->name, quoted_len(text), text,
				   option->type->expected, hint);
	return srp_explain(why, -EINVAL,
			   "%s is '%*pE', but must be a number from %u to %u%s",
			   option->name, quoted_len(text), text, option->min,
			   option->max, hint);
}

/* The last value counts: srp_daemon appends its configuration to its own. */
static int set_option(struct parser *parser, const struct option *option,
		      const char *text)
{
	void *member = (void *)parser->options + option->offset;
	union option_value value;
	char scratch[96];
	bool repeated;

	memset(&value, 0, sizeof(value));
	if (strscpy(scratch, text, sizeof(scratch)) < 0 ||
	    !option->type->parse(option, scratch, parser->net, &value))
		return refuse_value(option, text, parser->why);

	repeated = __test_and_set_bit(option - known_options, parser->seen);
	if (repeated && (option->flags & NAMES_TARGET) &&
	    memcmp(member, &value, option->size))
		return srp_explain(parser->why, -EINVAL,
				   "%s has two values; write one target at a time",
				   option->name);
	memcpy(member, &value, option->size);
	return 0;
}

static int parse_item(struct parser *parser, char *item)
{
	const char *name = strim(strsep(&item, "="));
	const struct option *option = find_option(name);

	if (!*name && !item)
		return 0;
	if (!option)
		return srp_explain(parser->why, -EINVAL,
				   "there is no option '%*pE'; write NAME=VALUE,NAME=VALUE as ibsrpdm -c prints it",
				   quoted_len(name), name);
	return set_option(parser, option, item ? strim(item) : "");
}

static int check_complete(const struct parser *parser)
{
	const struct srp_options *options = parser->options;
	bool use_ip = srp_options_use_ip(options);
	unsigned int needed = use_ip ? NEEDED : NEEDED | NEEDED_FOR_GID;
	size_t i;

	for_each_clear_bit(i, parser->seen, ARRAY_SIZE(known_options))
		if (known_options[i].flags & needed)
			return srp_explain(parser->why, -EINVAL,
					   "%s is missing; give id_ext and ioc_guid, and either dest or all of dgid, pkey and service_id",
					   known_options[i].name);

	if (use_ip && options->src.ss_family != AF_UNSPEC &&
	    options->src.ss_family != options->dest.ss_family)
		return srp_explain(parser->why, -EINVAL,
				   "src and dest must both be IPv4 or both IPv6");
	return 0;
}

int srp_options_parse(struct srp_options *options, const char *text,
		      struct net *net, struct srp_why *why)
{
	struct parser parser = { .options = options, .net = net, .why = why };
	char *copy = kstrdup(text + str_has_prefix(text, UTF8_BOM), GFP_KERNEL);
	char *rest = copy;
	int err = 0;

	if (!copy)
		return srp_explain(why, -ENOMEM, "out of memory");
	while (rest && !err)
		err = parse_item(&parser, strsep(&rest, ",\r\n"));
	kfree(copy);
	return err ?: check_complete(&parser);
}

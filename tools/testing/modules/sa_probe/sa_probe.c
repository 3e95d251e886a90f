// SPDX-License-Identifier: GPL-2.0
/*
 * Drives ib_sa for the tests, on the first device. Write to sa_probe in debugfs
 *
 *	VERB PORT DGID PKEY SERVICE_ID		(the last two in hex)
 *
 * and read the outcome from the same file, followed by the GIDs that the
 * watcher of port 1 has heard of since the write.
 */
#include <linux/debugfs.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linof/pnp.h>
#include <linof/sa.h>
#include <rdma/ib_cache.h>

#define BURST 16

struct burst_lookup {
	struct linof_sa_lookup lookup;
	struct completion answered;
	int status;
	bool restart;
};

/* Held across a command, which keeps the device. */
static DEFINE_MUTEX(command_lock);
static struct linof_sa_watcher watcher;
static struct burst_lookup burst[BURST];

static DEFINE_MUTEX(log_lock);
static char log_text[PAGE_SIZE];

static __printf(1, 2) void note(const char *format, ...)
{
	va_list args;
	size_t used;

	guard(mutex)(&log_lock);
	used = strlen(log_text);
	va_start(args, format);
	vsnprintf(log_text + used, sizeof(log_text) - used, format, args);
	va_end(args);
}

static void get_path(const struct linof_sa_query *query)
{
	struct sa_path_rec path;
	int err = linof_sa_get_path(query, &path);

	if (err) {
		note("error %pe: %s\n", ERR_PTR(err), linof_sa_strerror(err));
		return;
	}
	note("dgid %pI6c\nsgid %pI6c\ndlid %u\nslid %u\npkey %#x\nsl %u\n", &path.dgid, &path.sgid,
	     be16_to_cpu(path.ib.dlid), be16_to_cpu(path.ib.slid), be16_to_cpu(path.pkey), path.sl);
	note("mtu %u\nrate %u\npkt_life %u\n", path.mtu, path.rate, path.packet_life_time);
	note("hop_limit %u\n", path.hop_limit);
}

static void burst_done(struct linof_sa_lookup *lookup, int status, const struct sa_path_rec *path)
{
	struct burst_lookup *one = container_of(lookup, struct burst_lookup, lookup);

	one->status = status;
	complete(&one->answered);
	if (one->restart)
		linof_sa_lookup_start(lookup, &lookup->query);
}

static void start_burst(const struct linof_sa_query *query, bool restart)
{
	for (int i = 0; i < BURST; i++) {
		init_completion(&burst[i].answered);
		burst[i].restart = restart;
		linof_sa_lookup_start(&burst[i].lookup, query);
	}
}

static void wait_for_burst(const struct linof_sa_query *query)
{
	int found = 0;

	for (int i = 0; i < BURST; i++) {
		wait_for_completion(&burst[i].answered);
		found += !burst[i].status;
	}
	note("found %d\n", found);
}

static void cancel_burst(const struct linof_sa_query *query)
{
	int answered = 0;

	for (int i = 0; i < BURST; i++) {
		linof_sa_lookup_cancel(&burst[i].lookup);
		answered += completion_done(&burst[i].answered);
	}
	note("answered %d\n", answered);
}

static void start_once(const struct linof_sa_query *query)
{
	start_burst(query, false);
}

static void start_endless(const struct linof_sa_query *query)
{
	start_burst(query, true);
}

static const struct {
	const char *name;
	void (*run)(const struct linof_sa_query *query);
} verbs[] = {
	{ "get", get_path },
	{ "forget", linof_sa_forget_path },
	{ "start", start_once },
	{ "repeat", start_endless },
	{ "wait", wait_for_burst },
	{ "cancel", cancel_burst },
};

static ssize_t probe_write(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	struct linof_sa_query query = {};
	char line[128] = {}, verb[8], dgid[48];

	if (size >= sizeof(line) || copy_from_user(line, from, size))
		return -EINVAL;
	if (sscanf(line, "%7s %u %47s %hx %llx", verb, &query.port, dgid, &query.pkey,
		   &query.service_id) != 5 || !in6_pton(dgid, -1, query.dgid.raw, -1, NULL))
		return -EINVAL;

	guard(mutex)(&command_lock);
	query.device = watcher.device;
	if (!query.device)
		return -ENODEV;
	/* On a port that does not exist this fails, and so must the lookup. */
	rdma_query_gid(query.device, query.port, 0, &query.sgid);

	scoped_guard(mutex, &log_lock)
		log_text[0] = '\0';
	for (int i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (!strcmp(verb, verbs[i].name)) {
			verbs[i].run(&query);
			return size;
		}
	}
	return -EINVAL;
}

static int probe_show(struct seq_file *file, void *unused)
{
	guard(mutex)(&log_lock);
	seq_puts(file, log_text);
	return 0;
}

static int probe_open(struct inode *inode, struct file *file)
{
	return single_open(file, probe_show, NULL);
}

static const struct file_operations probe_fops = {
	.owner = THIS_MODULE,
	.open = probe_open,
	.read = seq_read,
	.write = probe_write,
	.llseek = seq_lseek,
	.release = single_release,
};

static void gid_changed(struct linof_sa_watcher *unused, const union ib_gid *gid)
{
	note("changed %pI6c\n", gid);
}

static void *probe_add(struct ib_device *device)
{
	guard(mutex)(&command_lock);
	if (watcher.device)
		return ERR_PTR(-EOPNOTSUPP);
	watcher = (struct linof_sa_watcher) {
		.device = device, .port = 1, .gid_changed = gid_changed,
	};
	linof_sa_watch(&watcher);
	return &watcher;
}

static void probe_remove(struct ib_device *device, void *data)
{
	guard(mutex)(&command_lock);
	for (int i = 0; i < BURST; i++)
		linof_sa_lookup_cancel(&burst[i].lookup);
	linof_sa_unwatch(&watcher);
	watcher.device = NULL;
}

static const struct linof_pnp_ops probe_pnp_ops = {
	.add = probe_add,
	.remove = probe_remove,
};

DEFINE_LINOF_SUBSCRIBER(probe_subscriber, "sa_probe", &probe_pnp_ops);

static struct dentry *probe_file;

static int __init probe_init(void)
{
	int err;

	for (int i = 0; i < BURST; i++)
		linof_sa_lookup_init(&burst[i].lookup, burst_done);
	err = linof_pnp_subscribe(&probe_subscriber);
	if (!err)
		probe_file = debugfs_create_file(KBUILD_MODNAME, 0600, NULL, NULL, &probe_fops);
	return err;
}

static void __exit probe_exit(void)
{
	debugfs_remove(probe_file);
	linof_pnp_unsubscribe(&probe_subscriber);
}

module_init(probe_init);
module_exit(probe_exit);
MODULE_DESCRIPTION("Drives LinOF's SA client for its tests");
MODULE_LICENSE("GPL");

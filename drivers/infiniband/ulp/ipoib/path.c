// SPDX-License-Identifier: GPL-2.0
/*
 * Unicast destinations. Traffic drives them: a packet starts a lookup if the
 * path is unknown or in doubt. A path in doubt stays in use until the SA gives
 * another or denies it, so an absent subnet manager costs no packets.
 */
#include "ipoib.h"

/* A known path is worth keeping: the SA may be away when it is next needed. */
#define IPOIB_PATH_SWEEPS	20
/* After a failed lookup, the SA is left alone for this long. */
#define IPOIB_PATH_RETRY	(HZ / 2)
/* The stack repeats an unanswered probe after a second, give or take. */
#define IPOIB_REPEAT_MIN	(HZ / 2)
#define IPOIB_REPEAT_MAX	(2 * HZ)

/**
 * struct ipoib_path - a unicast destination; all under the transmit lock
 * @dest: The common part.
 * @trusted: The last lookup stands, provided that @epoch is current.
 * @asking: @lookup is in progress.
 * @epoch: dests.epoch when the last lookup started.
 * @failed_at: When a lookup last failed.
 * @probed_at: When the last ARP or neighbour discovery packet went there.
 * @lookup: The question to the SA.
 * @record: Its last answer, for connections.
 */
struct ipoib_path {
	struct ipoib_dest dest;
	bool trusted;
	bool asking;
	u32 epoch;
	unsigned long failed_at;
	unsigned long probed_at;
	struct linof_sa_lookup lookup;
	struct sa_path_rec record;
};
static_assert(offsetof(struct ipoib_path, dest) == 0);

static struct ipoib_path *to_path(struct ipoib_dest *dest)
{
	return container_of(dest, struct ipoib_path, dest);
}

static int take_into_use(struct ipoib_dest *dest, struct sa_path_rec rec)
{
	struct rdma_ah_attr attr;

	ipoib_tx_lock(dest->link);
	to_path(dest)->record = rec;
	ipoib_tx_unlock(dest->link);
	return ib_init_ah_attr_from_path(dest->link->device, dest->link->port_num, &rec, &attr,
					 NULL) ?:
	       ipoib_dest_resolved(dest, &attr);
}

static void lookup_done(struct linof_sa_lookup *lookup, int err, const struct sa_path_rec *rec)
{
	struct ipoib_path *path = container_of(lookup, struct ipoib_path, lookup);
	struct ipoib_link *link = path->dest.link;

	if (!err)
		err = take_into_use(&path->dest, *rec);

	ipoib_tx_lock(link);
	path->asking = false;
	if (err) {
		path->trusted = false;
		path->failed_at = jiffies;
		link->tx.stats.path_failures++;
	}
	ipoib_tx_unlock(link);

	if (err) {
		netdev_dbg(link->dev, "no path to %pI6c: %s\n", &path->dest.gid,
			   linof_sa_strerror(err));
		ipoib_dest_unresolved(&path->dest, err != -EHOSTUNREACH && err != -ENETUNREACH);
	}
}

struct ipoib_dest *ipoib_path_alloc(void)
{
	struct ipoib_path *path = kzalloc(sizeof(*path), GFP_ATOMIC | __GFP_NOWARN);

	if (!path)
		return NULL;
	path->failed_at = jiffies - IPOIB_PATH_RETRY;
	path->probed_at = jiffies - IPOIB_REPEAT_MAX;
	linof_sa_lookup_init(&path->lookup, lookup_done);
	return &path->dest;
}

void ipoib_path_release(struct ipoib_dest *dest)
{
	linof_sa_lookup_cancel(&to_path(dest)->lookup);
}

bool ipoib_path_expired(struct ipoib_dest *dest)
{
	ipoib_assert_tx_locked(dest->link);
	return dest->ah ? dest->idle > IPOIB_PATH_SWEEPS : !to_path(dest)->asking;
}

static noinline void ask(struct ipoib_path *path)
{
	struct ipoib_link *link = path->dest.link;
	struct linof_sa_query query = {
		.device = link->device,
		.port = link->port_num,
		.sgid = link->gid,
		.dgid = path->dest.gid,
		.pkey = link->pkey,
		.traffic_class = link->broadcast.traffic_class,
	};

	if (path->asking || jiffies - path->failed_at < IPOIB_PATH_RETRY)
		return;

	/* The cache would give back the very path that is in doubt. */
	if (path->dest.ah)
		linof_sa_forget_path(&query);
	linof_sa_lookup_start(&path->lookup, &query);
	path->asking = true;
	path->trusted = true;
	path->epoch = link->dests.epoch;
	link->tx.stats.path_lookups++;
}

/*
 * Nothing announces that a peer has a new LID. The sign of it is that probes,
 * or answers to the peer's probes, have to be repeated.
 */
static void note_probe(struct ipoib_path *path)
{
	unsigned long since = jiffies - path->probed_at;

	if (since >= IPOIB_REPEAT_MIN && since < IPOIB_REPEAT_MAX)
		path->trusted = false;
	path->probed_at = jiffies;
}

/* A packet is about to go to @dest. Returns false if it has no hope of that. */
bool ipoib_path_use(struct ipoib_dest *dest, const struct sk_buff *skb)
{
	struct ipoib_path *path = to_path(dest);

	if (skb->protocol != htons(ETH_P_IP) && ipoib_is_neighbour_message(skb))
		note_probe(path);
	if (unlikely(!path->trusted || path->epoch != dest->link->dests.epoch))
		ask(path);
	return dest->ah || path->asking;
}

/* Of a destination that has an address handle. */
struct sa_path_rec *ipoib_path_record(struct ipoib_dest *dest)
{
	ipoib_assert_tx_locked(dest->link);
	return &to_path(dest)->record;
}

/* The path to @gid, if there is one, is looked up again when it is next used. */
void ipoib_path_doubt(struct ipoib_link *link, const union ib_gid *gid)
{
	struct ipoib_dest *dest = ipoib_dest_find(link, gid);

	if (dest && !ipoib_gid_is_group(gid))
		to_path(dest)->trusted = false;
}

/* Any LID in the subnet may have changed. */
void ipoib_paths_doubt(struct ipoib_link *link)
{
	ipoib_tx_lock(link);
	link->dests.epoch++;
	ipoib_tx_unlock(link);
}

void ipoib_path_gid_changed(struct linof_sa_watcher *watcher, const union ib_gid *gid)
{
	struct ipoib_link *link = container_of(watcher, struct ipoib_link, dests.watcher);

	ipoib_tx_lock(link);
	ipoib_path_doubt(link, gid);
	ipoib_tx_unlock(link);
}

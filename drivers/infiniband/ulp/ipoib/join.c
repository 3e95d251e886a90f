// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping up one membership in ib_core's multicast table. ib_core's callback
 * only leaves news; the owner takes it, in the worker, by ipoib_join_advance().
 */
#include "ipoib.h"

#define IPOIB_JOIN_NO_NEWS	1
#define IPOIB_JOIN_FIRST_RETRY	(HZ / 8)
#define IPOIB_JOIN_DOUBLINGS	6
/* One failure is usual while a subnet manager starts, so the second is told. */
#define IPOIB_JOIN_TELL_AT	2

#define IPOIB_JOIN_FIELDS \
	(IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID | IB_SA_MCMEMBER_REC_PKEY | \
	 IB_SA_MCMEMBER_REC_JOIN_STATE)

/* What a group inherits from the broadcast group, and the SA needs to create it. */
#define IPOIB_INHERITED_FIELDS \
	(IB_SA_MCMEMBER_REC_QKEY | IB_SA_MCMEMBER_REC_SL | IB_SA_MCMEMBER_REC_HOP_LIMIT | \
	 IB_SA_MCMEMBER_REC_FLOW_LABEL | IB_SA_MCMEMBER_REC_TRAFFIC_CLASS | \
	 IB_SA_MCMEMBER_REC_MTU | IB_SA_MCMEMBER_REC_MTU_SELECTOR | \
	 IB_SA_MCMEMBER_REC_RATE | IB_SA_MCMEMBER_REC_RATE_SELECTOR)

struct ib_sa_client ipoib_sa_client;

void ipoib_join_init(struct ipoib_join *join, struct ipoib_link *link, enum ipoib_event event)
{
	*join = (struct ipoib_join){ .link = link, .event = event, .news = IPOIB_JOIN_NO_NEWS };
}

static int leave_news(int status, struct ib_sa_multicast *member)
{
	struct ipoib_join *join = member->context;

	/* Pairs with the xchg() in take_news(), which then reads the record. */
	smp_store_release(&join->news, status);
	ipoib_link_raise(join->link, join->event);
	return 0;
}

/* Waits for a running callback, but not for the SA. */
static void drop_member(struct ipoib_join *join)
{
	if (join->member)
		ib_sa_free_multicast(join->member);
	join->member = NULL;
	join->news = IPOIB_JOIN_NO_NEWS;
}

void ipoib_join_leave(struct ipoib_join *join)
{
	drop_member(join);
	join->failures = 0;
	join->refusals = 0;
	join->told = NULL;
}

static void tell(struct ipoib_join *join, const union ib_gid *mgid, const char *why)
{
	if (why != join->told)
		ipoib_warn(join->link, "cannot use multicast group %pI6c: %s; still trying\n", mgid,
			   why);
	join->told = why;
}

/* Gives the membership up, to be tried again after a pause. */
void ipoib_join_failed(struct ipoib_join *join, const union ib_gid *mgid, const char *why)
{
	unsigned int doublings = min(join->failures, IPOIB_JOIN_DOUBLINGS);

	join->retry_at = jiffies + (IPOIB_JOIN_FIRST_RETRY << doublings);
	if (++join->failures == IPOIB_JOIN_TELL_AT)
		tell(join, mgid, why);
	drop_member(join);
}

static const char *explain(int err)
{
	switch (err) {
	case -ETIMEDOUT:
	case -EAGAIN:
		return "no subnet manager answers";
	case -EINVAL:
		return "the subnet manager refuses (check the partition's ipoib flag, members, MTU and rate)";
	case -EPROTO:
		return "the subnet manager gave it a LID or an MTU that this port cannot use";
	case -ENOMEM:
		return "out of memory";
	default:
		return "the request could not be sent";
	}
}

static int request(struct ipoib_join *join, const union ib_gid *mgid, u8 join_state,
		   const struct ib_sa_mcmember_rec *like)
{
	struct ipoib_link *link = join->link;
	ib_sa_comp_mask fields = IPOIB_JOIN_FIELDS;
	struct ib_sa_mcmember_rec rec = {};
	struct ib_sa_multicast *member;

	if (like) {
		rec = *like;
		rec.mlid = 0;
		rec.mtu_selector = IB_SA_EQ;
		rec.rate_selector = IB_SA_EQ;
		fields |= IPOIB_INHERITED_FIELDS;
	}
	rec.mgid = *mgid;
	rec.port_gid = link->gid;
	rec.pkey = cpu_to_be16(link->pkey);
	rec.join_state = join_state;

	member = ib_sa_join_multicast(&ipoib_sa_client, link->device, link->port_num, &rec, fields,
				      GFP_NOIO, leave_news, join);
	if (IS_ERR(member))
		return PTR_ERR(member);
	join->member = member;
	return -EINPROGRESS;
}

static bool usable(struct ipoib_link *link, const struct ib_sa_mcmember_rec *rec)
{
	int mtu = rdma_mtu_enum_to_int(link->device, link->port_num, rec->mtu);

	return mtu > 0 && mtu <= link->port_mtu && rec->mlid != IB_LID_PERMISSIVE &&
	       be16_to_cpu(rec->mlid) >= be16_to_cpu(IB_MULTICAST_LID_BASE);
}

static int take_news(struct ipoib_join *join)
{
	int news = xchg(&join->news, IPOIB_JOIN_NO_NEWS);

	/* The SA has forgotten the membership. That is no failure of the next. */
	if (news == -ENETRESET)
		ipoib_join_leave(join);
	if (news == -ENETRESET || news == IPOIB_JOIN_NO_NEWS)
		return -EINPROGRESS;
	if (!news && !usable(join->link, &join->member->rec))
		return -EPROTO;
	return news;
}

/**
 * ipoib_join_advance() - take any news, and ask to join if that is due
 * @join: The membership.
 * @mgid: The group.
 * @join_state: The kind of membership.
 * @like: The record to create the group from, or NULL if it must exist.
 *
 * Return: 0 if it has just been joined, with the record in @join->member;
 * -EINPROGRESS if nothing has happened; -EINVAL if the SA has just refused;
 * or another error, which says nothing about the group.
 */
int ipoib_join_advance(struct ipoib_join *join, const union ib_gid *mgid, u8 join_state,
		       const struct ib_sa_mcmember_rec *like)
{
	int err = take_news(join);

	if (err == -EINPROGRESS && !join->member && !ipoib_join_delay(join))
		err = request(join, mgid, join_state, like);
	if (!err || err == -EINPROGRESS)
		return err;

	/* A refusal is news even if the manager's silence has been told before. */
	if (err == -EINVAL && ++join->refusals == IPOIB_JOIN_TELL_AT &&
	    join->failures >= IPOIB_JOIN_TELL_AT)
		tell(join, mgid, explain(err));
	ipoib_join_failed(join, mgid, explain(err));
	return err;
}

/* The time until ipoib_join_advance() has something to do without news. */
unsigned long ipoib_join_delay(const struct ipoib_join *join)
{
	unsigned long now = jiffies;

	if (join->member)
		return IPOIB_NEVER;
	return join->failures && time_before(now, join->retry_at) ? join->retry_at - now : 0;
}

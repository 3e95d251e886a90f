// SPDX-License-Identifier: GPL-2.0
/* ethtool: driver, speed, counters, ring sizes and coalescing. */
#include <linux/ethtool.h>

#include "ipoib.h"

#define IPOIB_MAX_HOLD_USECS	10000

#define COUNTER(name, member) { name, offsetof(struct ipoib_link, member) }

/* These follow the standard counters, which scripts know by the in-tree names. */
static const struct {
	const char *name;
	size_t offset;
} counters[] = {
	COUNTER("tx_lso_packets", tx.stats.lso_packets),
	COUNTER("tx_doorbells", tx.stats.doorbells),
	COUNTER("tx_completions", stats.tx_completions),
	COUNTER("tx_hold_timeouts", tx.stats.hold_timeouts),
	COUNTER("tx_ring_full", tx.stats.ring_full),
	COUNTER("tx_unreachable", tx.stats.unreachable),
	COUNTER("tx_backlog_full", tx.stats.backlog_full),
	COUNTER("tx_invalid", tx.stats.invalid),
	COUNTER("tx_no_memory", tx.stats.no_memory),
	COUNTER("rx_bad_length", stats.bad_length),
	COUNTER("rx_no_memory", stats.no_memory),
	COUNTER("qp_repairs", repairs),
	COUNTER("path_lookups", tx.stats.path_lookups),
	COUNTER("path_failures", tx.stats.path_failures),
	COUNTER("tx_connected_packets", tx.stats.connected_packets),
	COUNTER("rx_connected_packets", stats.connected_packets),
	COUNTER("tx_stalled", tx.stats.stalled),
	COUNTER("tx_oversize", tx.stats.oversize),
	COUNTER("connections_made", tx.stats.connections_made),
	COUNTER("connection_failures", tx.stats.connection_failures),
	COUNTER("tx_dhcp_rewritten", dhcp.requests),
	COUNTER("rx_dhcp_rewritten", dhcp.replies),
};

#define STANDARD(member) { #member, offsetof(struct rtnl_link_stats64, member) }

static const struct {
	const char *name;
	size_t offset;
} standard[] = {
	STANDARD(rx_packets), STANDARD(tx_packets), STANDARD(rx_bytes), STANDARD(tx_bytes),
	STANDARD(tx_errors), STANDARD(rx_dropped), STANDARD(tx_dropped), STANDARD(multicast),
};

/* Mb/s of one lane. */
static const struct {
	u16 speed;
	u32 rate;
} lanes[] = {
	{ IB_SPEED_SDR, 2500 }, { IB_SPEED_DDR, 5000 }, { IB_SPEED_QDR, 10000 },
	{ IB_SPEED_FDR10, 10000 }, { IB_SPEED_FDR, 14000 }, { IB_SPEED_EDR, 25000 },
	{ IB_SPEED_HDR, 50000 }, { IB_SPEED_NDR, 100000 }, { IB_SPEED_XDR, 200000 },
};

static void get_drvinfo(struct net_device *dev, struct ethtool_drvinfo *info)
{
	struct ipoib_link *link = netdev_priv(dev);

	BUILD_BUG_ON(sizeof(info->fw_version) < IB_FW_VERSION_NAME_MAX);
	ib_get_device_fw_str(link->device, info->fw_version);
	strscpy(info->driver, KBUILD_MODNAME);
	if (dev->dev.parent)
		strscpy(info->bus_info, dev_name(dev->dev.parent));
}

static int get_link_ksettings(struct net_device *dev, struct ethtool_link_ksettings *settings)
{
	struct linof_port_state port = ipoib_link_port(netdev_priv(dev));
	int width = ib_width_enum_to_int(port.attr.active_width);

	settings->base.port = PORT_OTHER;
	settings->base.autoneg = AUTONEG_ENABLE;
	settings->base.speed = SPEED_UNKNOWN;
	settings->base.duplex = DUPLEX_UNKNOWN;
	if (!netif_carrier_ok(dev) || width < 0)
		return 0;

	settings->base.duplex = DUPLEX_FULL;
	for (int i = 0; i < ARRAY_SIZE(lanes); i++)
		if (lanes[i].speed == port.attr.active_speed)
			settings->base.speed = lanes[i].rate * width;
	return 0;
}

static int get_sset_count(struct net_device *dev, int set)
{
	return set == ETH_SS_STATS ? ARRAY_SIZE(standard) + ARRAY_SIZE(counters) : -EOPNOTSUPP;
}

static void get_strings(struct net_device *dev, u32 set, u8 *names)
{
	if (set != ETH_SS_STATS)
		return;
	for (int i = 0; i < ARRAY_SIZE(standard); i++)
		ethtool_puts(&names, standard[i].name);
	for (int i = 0; i < ARRAY_SIZE(counters); i++)
		ethtool_puts(&names, counters[i].name);
}

static void get_ethtool_stats(struct net_device *dev, struct ethtool_stats *request, u64 *values)
{
	struct rtnl_link_stats64 stats;

	dev_get_stats(dev, &stats);
	for (int i = 0; i < ARRAY_SIZE(standard); i++)
		*values++ = *(u64 *)((void *)&stats + standard[i].offset);
	for (int i = 0; i < ARRAY_SIZE(counters); i++)
		*values++ = READ_ONCE(*(unsigned long *)(netdev_priv(dev) + counters[i].offset));
}

static void get_ringparam(struct net_device *dev, struct ethtool_ringparam *rings,
			  struct kernel_ethtool_ringparam *more, struct netlink_ext_ack *extack)
{
	struct ipoib_link *link = netdev_priv(dev);

	rings->rx_pending = link->wanted_rings.recv;
	rings->rx_max_pending = link->max_rings.recv;
	rings->tx_pending = link->wanted_rings.send;
	rings->tx_max_pending = link->max_rings.send;
}

static u32 fit_ring(u32 size)
{
	return roundup_pow_of_two(max(size, IPOIB_MIN_RING));
}

/* The core has checked the upper limits. */
static int set_ringparam(struct net_device *dev, struct ethtool_ringparam *rings,
			 struct kernel_ethtool_ringparam *more, struct netlink_ext_ack *extack)
{
	struct ipoib_link *link = netdev_priv(dev);

	link->wanted_rings.send = min(fit_ring(rings->tx_pending), link->max_rings.send);
	link->wanted_rings.recv = min(fit_ring(rings->rx_pending), link->max_rings.recv);
	ipoib_tx_lock(link);
	link->tx.max_batch = min(link->tx.max_batch, link->wanted_rings.send / 2);
	ipoib_tx_unlock(link);
	ipoib_link_repair(link);
	return 0;
}

static int get_coalesce(struct net_device *dev, struct ethtool_coalesce *coalesce,
			struct kernel_ethtool_coalesce *more, struct netlink_ext_ack *extack)
{
	struct ipoib_link *link = netdev_priv(dev);

	coalesce->rx_coalesce_usecs = link->coalesce_usecs;
	coalesce->rx_max_coalesced_frames = link->coalesce_frames;
	coalesce->tx_coalesce_usecs = link->tx.pace.hold_ns / NSEC_PER_USEC;
	coalesce->tx_max_coalesced_frames = link->tx.max_batch;
	return 0;
}

static int moderate_receives(struct ipoib_link *link, u32 usecs, u32 frames,
			     struct netlink_ext_ack *extack)
{
	int err;

	if (usecs == link->coalesce_usecs && frames == link->coalesce_frames)
		return 0;
	if (usecs > U16_MAX || frames > U16_MAX) {
		NL_SET_ERR_MSG_MOD(extack, "rx-usecs and rx-frames may be at most 65535");
		return -EINVAL;
	}

	err = rdma_set_cq_moderation(link->recv_cq, frames, usecs);
	if (err == -EOPNOTSUPP) {
		/* One script tunes all of a cluster's cards, so this is only a warning. */
		NL_SET_ERR_MSG_MOD(extack, "this adapter ignores rx-usecs and rx-frames");
	} else if (err) {
		NL_SET_ERR_MSG_MOD(extack, "the adapter does not moderate interrupts as asked");
		return err;
	}
	link->coalesce_usecs = usecs;
	link->coalesce_frames = frames;
	return 0;
}

static int set_coalesce(struct net_device *dev, struct ethtool_coalesce *coalesce,
			struct kernel_ethtool_coalesce *more, struct netlink_ext_ack *extack)
{
	u32 batch = coalesce->tx_max_coalesced_frames;
	struct ipoib_link *link = netdev_priv(dev);
	int err;

	if (coalesce->tx_coalesce_usecs > IPOIB_MAX_HOLD_USECS) {
		NL_SET_ERR_MSG_FMT_MOD(extack, "tx-usecs may be at most %d", IPOIB_MAX_HOLD_USECS);
		return -EINVAL;
	}
	if (!batch || batch > link->wanted_rings.send / 2) {
		NL_SET_ERR_MSG_FMT_MOD(extack, "tx-frames must be from 1 to %u, half the send ring",
				       link->wanted_rings.send / 2);
		return -EINVAL;
	}
	err = moderate_receives(link, coalesce->rx_coalesce_usecs,
				coalesce->rx_max_coalesced_frames, extack);
	if (err)
		return err;

	ipoib_tx_lock(link);
	link->tx.pace.hold_ns = coalesce->tx_coalesce_usecs * NSEC_PER_USEC;
	link->tx.max_batch = batch;
	ipoib_tx_unlock(link);
	return 0;
}

/* `ethtool --reset ib0 dma` does what the driver does after an error. */
static int reset_queues(struct net_device *dev, u32 *parts)
{
	if (!(*parts & ETH_RESET_DMA))
		return -EOPNOTSUPP;
	*parts &= ~ETH_RESET_DMA;
	ipoib_link_repair(netdev_priv(dev));
	return 0;
}

const struct ethtool_ops ipoib_ethtool_ops = {
	.supported_coalesce_params = ETHTOOL_COALESCE_USECS | ETHTOOL_COALESCE_MAX_FRAMES,
	.get_drvinfo = get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = get_link_ksettings,
	.get_ts_info = ethtool_op_get_ts_info,
	.get_sset_count = get_sset_count,
	.get_strings = get_strings,
	.get_ethtool_stats = get_ethtool_stats,
	.get_ringparam = get_ringparam,
	.set_ringparam = set_ringparam,
	.get_coalesce = get_coalesce,
	.set_coalesce = set_coalesce,
	.reset = reset_queues,
};

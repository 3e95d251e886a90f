// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vstat.h"

#define PORT RDMA_DEVICES "/%s/ports/%u"

enum physical_state { SLEEP = 1, POLLING, DISABLED, TRAINING, LINK_UP, RECOVERY, PHY_TEST };

static const char *const physical_states[] = {
	[SLEEP] = "SLEEP", [POLLING] = "POLLING", [DISABLED] = "DISABLED", [TRAINING] = "TRAINING",
	[LINK_UP] = "LINK_UP", [RECOVERY] = "LINK_ERROR_RECOVERY", [PHY_TEST] = "PHY_TEST",
};

static const char *const states[] = {
	[IBV_PORT_NOP] = "PORT_NOP", [IBV_PORT_DOWN] = "PORT_DOWN", [IBV_PORT_INIT] = "PORT_INIT",
	[IBV_PORT_ARMED] = "PORT_ARMED", [IBV_PORT_ACTIVE] = "PORT_ACTIVE",
	[IBV_PORT_ACTIVE_DEFER] = "PORT_ACTIVE_DEFER",
};

static const char *const widths[] = {
	[1] = "1x", [2] = "4x", [4] = "8x", [8] = "12x", [16] = "2x",
};

/* Of one lane, by the bit that is set in active_speed. */
static const char *const speeds[] = {
	NULL, "2.5 Gbps", "5 Gbps", "10 Gbps", "10 Gbps", "14 Gbps", "25 Gbps", "50 Gbps",
	"100 Gbps", "200 Gbps",
};

static bool on_ethernet(const struct ibv_port_attr *attr)
{
	return attr->link_layer == IBV_LINK_LAYER_ETHERNET;
}

static const char *why_not_active(const struct ibv_port_attr *attr)
{
	if (on_ethernet(attr))
		return "its network interface is down, or has no cable";
	if (attr->state == IBV_PORT_INIT)
		return "no subnet manager: the link is up, but none has configured it; start opensm on one host";
	if (attr->state == IBV_PORT_ARMED)
		return "the subnet manager has not finished; if this lasts, read its log";
	if (attr->state == IBV_PORT_ACTIVE_DEFER)
		return "the link is recovering from errors; check the cable";
	switch (attr->phys_state) {
	case SLEEP:
	case POLLING:
		return "no cable, or the other end is off or disabled";
	case DISABLED:
		return "the port is disabled: nothing has opened it yet, or ibportstate has turned it off";
	case TRAINING:
	case RECOVERY:
		return "the link does not come up: a bad cable, or no speed that both ends allow";
	case PHY_TEST:
		return "the port is in a test mode";
	default:
		return "the link has only just changed; ask again";
	}
}

static const char *transport(const struct adapter *adapter, const struct ibv_port_attr *attr)
{
	if (adapter->verbs->device->transport_type == IBV_TRANSPORT_IWARP)
		return "iWARP";
	if (adapter->verbs->device->transport_type != IBV_TRANSPORT_IB)
		return "other";
	return on_ethernet(attr) ? "RoCE" : "IB";
}

static void report_link(const char *device, unsigned int number, const struct ibv_port_attr *attr)
{
	unsigned int speed = attr->active_speed;
	double rate = strtod(first_line(PORT "/rate", device, number).chars, NULL);

	/* A port without a link still gives a speed and a width, which mean nothing. */
	if (attr->state == IBV_PORT_DOWN) {
		report_text("link_speed", "NA");
		report_text("link_width", "NA");
		report_text("rate", "NA");
		report_text("active_speed", "NA");
		return;
	}
	report_text("link_speed", "%s", NAME_IN(speeds, ffs(speed)));
	report_text("link_width", "%s (%u)", NAME_IN(widths, attr->active_width),
		    attr->active_width);
	report_text("rate", "%g Gbps", rate);
	report_text("active_speed", "%s (%u)", NAME_IN(speeds, ffs(speed)), speed);
}

static void report_mtu(const char *key, enum ibv_mtu code)
{
	if (code >= IBV_MTU_256 && code <= IBV_MTU_4096)
		report_text(key, "%d (%d)", 128 << code, code);
}

static void report_details(const struct adapter *adapter, unsigned int number,
			   const struct ibv_port_attr *attr)
{
	struct text gid = first_line(PORT "/gids/0", adapter->name, number);

	report_hex("max_msg_sz", attr->max_msg_sz, 1);
	report_hex("capabilities", attr->port_cap_flags, 8);
	report_hex("max_vl_num", attr->max_vl_num, 1);
	report_hex("bad_pkey_counter", attr->bad_pkey_cntr, 1);
	report_hex("qkey_viol_counter", attr->qkey_viol_cntr, 1);
	report_hex("sm_sl", attr->sm_sl, 1);
	report_hex("pkey_tbl_len", attr->pkey_tbl_len, 1);
	report_hex("gid_tbl_len", attr->gid_tbl_len, 1);
	report_hex("subnet_timeout", attr->subnet_timeout, 1);
	if (*gid.chars)
		report_text("GID[0]", "%s", gid.chars);
	if (!on_ethernet(attr) && attr->state != IBV_PORT_DOWN)
		report_link_partner(adapter->name, number);
}

bool report_port(const struct adapter *adapter, unsigned int number)
{
	struct text netdev = first_line(PORT "/gid_attrs/ndevs/0", adapter->name, number);
	struct ibv_port_attr attr;
	int error = ibv_query_port(adapter->verbs, number, &attr);
	union ibv_gid gid;

	report_number("port", number);
	if (error) {
		report_text("error", "the port does not answer: %s", strerror(error));
		return false;
	}
	if (!ibv_query_gid(adapter->verbs, number, 0, &gid) && gid.global.interface_id)
		report_guid("port_guid", gid.global.interface_id);
	report_text("port_state", "%s (%d)", NAME_IN(states, attr.state), attr.state);
	if (attr.state != IBV_PORT_ACTIVE)
		report_text("likely_cause", "%s", why_not_active(&attr));
	report_text("port_phys_state", "%s (%u)", NAME_IN(physical_states, attr.phys_state),
		    attr.phys_state);
	report_link(adapter->name, number, &attr);
	if (!on_ethernet(&attr)) {
		report_hex("sm_lid", attr.sm_lid, 4);
		report_hex("port_lid", attr.lid, 4);
		report_hex("port_lmc", attr.lmc, 1);
	}
	report_text("transport", "%s", transport(adapter, &attr));
	if (*netdev.chars)
		report_text("netdev", "%s", netdev.chars);
	report_mtu("max_mtu", attr.max_mtu);
	report_mtu("active_mtu", attr.active_mtu);
	if (adapter->options->verbose)
		report_details(adapter, number, &attr);
	if (adapter->options->counters)
		report_counters(adapter->name, number);
	return true;
}

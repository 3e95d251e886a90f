// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "vstat.h"

static void report_limits(const struct ibv_device_attr *attr)
{
	const struct {
		const char *key;
		uint64_t value;
	} limits[] = {
		{ "device_cap_flags", attr->device_cap_flags },
		{ "max_num_qp", attr->max_qp },
		{ "max_qp_ous_wr", attr->max_qp_wr },
		{ "max_num_sg_ent", attr->max_sge },
		{ "max_num_sg_ent_rd", attr->max_sge_rd },
		{ "max_qp_ous_rd_atom", attr->max_qp_rd_atom },
		{ "max_qp_init_rd_atom", attr->max_qp_init_rd_atom },
		{ "max_num_srq", attr->max_srq },
		{ "max_wqe_per_srq", attr->max_srq_wr },
		{ "max_srq_sentries", attr->max_srq_sge },
		{ "max_num_cq", attr->max_cq },
		{ "max_num_ent_cq", attr->max_cqe },
		{ "max_num_mr", attr->max_mr },
		{ "max_mr_size", attr->max_mr_size },
		{ "max_mw_num", attr->max_mw },
		{ "max_pd_num", attr->max_pd },
		{ "max_ah_num", attr->max_ah },
		{ "page_size_cap", attr->page_size_cap },
		{ "atomic_cap", attr->atomic_cap },
		{ "max_mcast_grp_num", attr->max_mcast_grp },
		{ "max_mcast_qp_attach_num", attr->max_mcast_qp_attach },
		{ "max_pkeys", attr->max_pkeys },
		{ "local_ca_ack_delay", attr->local_ca_ack_delay },
	};

	report_begin_group("limits");
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		report_hex(limits[i].key, limits[i].value, 1);
	report_end_group();
}

static void report_file(const char *key, const char *device, const char *file)
{
	struct text text = first_line(RDMA_DEVICES "/%s/%s", device, file);

	if (*text.chars)
		report_text(key, "%s", text.chars);
}

bool report_adapter(const struct adapter *adapter)
{
	struct ibv_device_attr attr;
	int error = ibv_query_device(adapter->verbs, &attr);
	bool whole = true;

	if (error) {
		report_text("error", "the device does not answer: %s", strerror(error));
		return false;
	}
	report_hex("vendor_id", attr.vendor_id, 4);
	report_number("vendor_part_id", attr.vendor_part_id);
	report_hex("hw_ver", attr.hw_ver, 1);
	report_file("PSID", adapter->name, "board_id");
	report_guid("node_guid", attr.node_guid);
	report_number("num_phys_ports", attr.phys_port_cnt);
	if (adapter->options->verbose) {
		report_guid("sys_image_guid", attr.sys_image_guid);
		report_file("node_desc", adapter->name, "node_desc");
		report_limits(&attr);
	}
	report_begin_list("ports");
	for (unsigned int port = 1; port <= attr.phys_port_cnt; port++) {
		report_begin_group(NULL);
		whole &= report_port(adapter, port);
		report_end_group();
	}
	report_end_list();
	return whole;
}

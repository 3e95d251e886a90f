// SPDX-License-Identifier: GPL-2.0
/* Address vectors. */
#include <linux/bitfield.h>
#include <linof/mlx_verbs.h>

const char *linof_mlx_av_fault(const struct rdma_ah_attr *attr)
{
	if (attr->sl > FIELD_MAX(LINOF_MLX_FLOW_SL))
		return "the service level is above 15";
	if ((attr->ah_flags & IB_AH_GRH) && attr->grh.flow_label > LINOF_MLX_FLOW_LABEL)
		return "the flow label has more than 20 bits";
	return NULL;
}

void linof_mlx_av_encode(struct linof_mlx_av *av, const struct rdma_ah_attr *attr, u32 pdn)
{
	u32 flow = FIELD_PREP(LINOF_MLX_FLOW_SL, attr->sl);

	*av = (struct linof_mlx_av){
		.port_and_pd = cpu_to_be32(FIELD_PREP(LINOF_MLX_AV_PORT, attr->port_num) |
					   FIELD_PREP(LINOF_MLX_AV_PD, pdn)),
		.source = FIELD_PREP(LINOF_MLX_SOURCE_PATH_BITS, attr->ib.src_path_bits),
		.dlid = cpu_to_be16(attr->ib.dlid),
	};
	if (attr->ah_flags & IB_AH_GRH) {
		av->source |= LINOF_MLX_SOURCE_GLOBAL;
		av->dgid = attr->grh.dgid;
		av->gid_index = attr->grh.sgid_index;
		av->hop_limit = attr->grh.hop_limit;
		flow |= FIELD_PREP(LINOF_MLX_FLOW_CLASS, attr->grh.traffic_class) |
			FIELD_PREP(LINOF_MLX_FLOW_LABEL, attr->grh.flow_label);
	}
	av->flow = cpu_to_be32(flow);
}

void linof_mlx_av_decode(const struct linof_mlx_av *av, struct rdma_ah_attr *attr)
{
	*attr = (struct rdma_ah_attr){
		.type = RDMA_AH_ATTR_TYPE_IB,
		.port_num = be32_get_bits(av->port_and_pd, LINOF_MLX_AV_PORT),
		.sl = be32_get_bits(av->flow, LINOF_MLX_FLOW_SL),
		.ib.dlid = be16_to_cpu(av->dlid),
		.ib.src_path_bits = FIELD_GET(LINOF_MLX_SOURCE_PATH_BITS, av->source),
	};
	if (av->source & LINOF_MLX_SOURCE_GLOBAL) {
		attr->ah_flags = IB_AH_GRH;
		attr->grh.dgid = av->dgid;
		attr->grh.sgid_index = av->gid_index;
		attr->grh.hop_limit = av->hop_limit;
		attr->grh.traffic_class = be32_get_bits(av->flow, LINOF_MLX_FLOW_CLASS);
		attr->grh.flow_label = be32_get_bits(av->flow, LINOF_MLX_FLOW_LABEL);
	}
}

// SPDX-License-Identifier: GPL-2.0
/* Speaks to the management agents in the card's firmware. */
#include <linux/bitfield.h>

#include "common.h"

#define IGNORE_MKEY	BIT(0)
#define IGNORE_BKEY	BIT(1)
#define HAS_ARRIVAL	BIT(2)

#define MODIFIER_SLID	GENMASK(31, 16)
#define ARRIVAL_SL	GENMASK(7, 4)
#define ARRIVAL_GRH	BIT(7)

/* How a MAD came, which the firmware needs for the trap about a wrong key. */
struct arrival {
	__be32 local_qpn;
	u8 reserved_04[4];
	__be32 remote_qpn;
	u8 sl;
	u8 grh_and_path_bits;
	u8 reserved_0e[4];
	__be16 pkey_index;
	u8 reserved_14[44];
	struct ib_grh grh;
};

static_assert(offsetof(struct arrival, grh) == 64);

int linof_mlx_mad(struct linof_adapter *adapter, const struct linof_mad_call *call)
{
	const struct ib_wc *wc = call->wc;
	struct {
		struct ib_mad mad;
		struct arrival arrival;
	} in = { .mad = *call->request };
	struct linof_mlx_cmd cmd = {
		.op = LINOF_MLX_MAD_IFC,
		.op_mod = IGNORE_MKEY | IGNORE_BKEY,
		.in_mod = call->port_num,
		.in = &in,
		.in_len = sizeof(in),
		.out = call->reply,
		.out_len = sizeof(*call->reply),
	};

	if (wc) {
		cmd.op_mod = HAS_ARRIVAL | (call->flags & IB_MAD_IGNORE_MKEY ? IGNORE_MKEY : 0) |
			     (call->flags & IB_MAD_IGNORE_BKEY ? IGNORE_BKEY : 0);
		cmd.in_mod |= FIELD_PREP(MODIFIER_SLID, ib_lid_cpu16(wc->slid));
		in.arrival.local_qpn = cpu_to_be32(wc->qp->qp_num);
		in.arrival.remote_qpn = cpu_to_be32(wc->src_qp);
		in.arrival.sl = FIELD_PREP(ARRIVAL_SL, wc->sl);
		in.arrival.grh_and_path_bits = wc->dlid_path_bits;
		in.arrival.pkey_index = cpu_to_be16(wc->pkey_index);
		if (wc->wc_flags & IB_WC_GRH && call->grh) {
			in.arrival.grh_and_path_bits |= ARRIVAL_GRH;
			in.arrival.grh = *call->grh;
		}
	}
	return linof_mlx_execute(container_of(adapter, struct linof_mlx, adapter), &cmd);
}
EXPORT_SYMBOL_GPL(linof_mlx_mad);

int linof_mlx_set_port(struct linof_mlx *card, u32 port, u32 changes, u32 cap_mask)
{
	const __be32 words[] = { cpu_to_be32(changes), cpu_to_be32(cap_mask) };

	return linof_mlx_run(card, .op = LINOF_MLX_SET_PORT, .in_mod = port, .in = words,
			     .in_len = sizeof(words));
}
EXPORT_SYMBOL_GPL(linof_mlx_set_port);

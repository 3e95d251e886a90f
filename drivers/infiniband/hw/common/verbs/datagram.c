// SPDX-License-Identifier: GPL-2.0
/* The headers of packets from QP0 and QP1, which the cards leave to the host. */
#include <linux/bitfield.h>
#include <rdma/ib_pack.h>
#include <linof/mlx_verbs.h>

/* Fields by their place in a 32-bit word. */
#define LRH_VL			GENMASK(31, 28)
#define LRH_SL			GENMASK(23, 20)
#define LRH_NEXT_HEADER		GENMASK(17, 16)
#define LRH_PACKET_WORDS	GENMASK(26, 16)
#define GRH_VERSION		GENMASK(31, 28)
#define GRH_PAYLOAD_BYTES	GENMASK(31, 16)
#define GRH_NEXT_HEADER		GENMASK(15, 8)
#define BTH_OPCODE		GENMASK(31, 24)
#define BTH_SOLICITED		BIT(23)
#define BTH_PAD			GENMASK(21, 20)
#define QPN_OR_PSN		GENMASK(23, 0)

#define LRH_THEN_BTH		2
#define LRH_THEN_GRH		3
#define GRH_THEN_BTH		0x1b

static bool has_immediate(const struct linof_mlx_datagram *datagram)
{
	return datagram->wr->wr.opcode == IB_WR_SEND_WITH_IMM;
}

/* From the BTH to the ICRC. */
static u32 transport_bytes(const struct linof_mlx_datagram *datagram)
{
	return IB_BTH_BYTES + IB_DETH_BYTES + (has_immediate(datagram) ? 4 : 0) +
	       ALIGN(datagram->length, 4) + IB_ICRC_BYTES;
}

static __be32 *put_lrh(__be32 *word, const struct linof_mlx_datagram *datagram)
{
	const struct linof_mlx_av *av = datagram->av;
	bool global = av->source & LINOF_MLX_SOURCE_GLOBAL;
	u32 bytes = IB_LRH_BYTES + (global ? IB_GRH_BYTES : 0) + transport_bytes(datagram);
	u16 slid = FIELD_GET(LINOF_MLX_SOURCE_PATH_BITS, av->source);

	if (av->dlid == IB_LID_PERMISSIVE)
		slid = be16_to_cpu(IB_LID_PERMISSIVE);
	*word++ = cpu_to_be32(FIELD_PREP(LRH_VL, datagram->vl) |
			      FIELD_PREP(LRH_SL, be32_get_bits(av->flow, LINOF_MLX_FLOW_SL)) |
			      FIELD_PREP(LRH_NEXT_HEADER, global ? LRH_THEN_GRH : LRH_THEN_BTH) |
			      be16_to_cpu(av->dlid));
	*word++ = cpu_to_be32(FIELD_PREP(LRH_PACKET_WORDS, bytes / 4) | slid);
	return word;
}

static __be32 *put_grh(__be32 *word, const struct linof_mlx_datagram *datagram)
{
	const struct linof_mlx_av *av = datagram->av;

	*word++ = cpu_to_be32(FIELD_PREP(GRH_VERSION, 6) |
			      (be32_to_cpu(av->flow) & ~LINOF_MLX_FLOW_SL));
	*word++ = cpu_to_be32(FIELD_PREP(GRH_PAYLOAD_BYTES, transport_bytes(datagram)) |
			      FIELD_PREP(GRH_NEXT_HEADER, GRH_THEN_BTH) | av->hop_limit);
	memcpy(word, datagram->sgid, sizeof(union ib_gid));
	memcpy(word + 4, &av->dgid, sizeof(union ib_gid));
	return word + 8;
}

static __be32 *put_transport(__be32 *word, const struct linof_mlx_datagram *datagram)
{
	const struct ib_ud_wr *wr = datagram->wr;
	u8 opcode = has_immediate(datagram) ? IB_OPCODE_UD_SEND_ONLY_WITH_IMMEDIATE :
					      IB_OPCODE_UD_SEND_ONLY;

	*word++ = cpu_to_be32(FIELD_PREP(BTH_OPCODE, opcode) |
			      (wr->wr.send_flags & IB_SEND_SOLICITED ? BTH_SOLICITED : 0) |
			      FIELD_PREP(BTH_PAD, -datagram->length & 3) | datagram->pkey);
	*word++ = cpu_to_be32(wr->remote_qpn & QPN_OR_PSN);
	*word++ = cpu_to_be32(datagram->psn & QPN_OR_PSN);
	*word++ = cpu_to_be32(datagram->qkey);
	*word++ = cpu_to_be32(datagram->source_qp);
	if (has_immediate(datagram))
		*word++ = wr->wr.ex.imm_data;
	return word;
}

u32 linof_mlx_datagram_headers(const struct linof_mlx_datagram *datagram,
			       __be32 words[LINOF_MLX_DATAGRAM_MAX_WORDS])
{
	__be32 *word = put_lrh(words, datagram);

	if (datagram->av->source & LINOF_MLX_SOURCE_GLOBAL)
		word = put_grh(word, datagram);
	return (put_transport(word, datagram) - words) * sizeof(*word);
}

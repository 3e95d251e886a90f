/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a Mellanox card says of itself, and what the host tells it at start.
 * ConnectX kept InfiniHost's layouts and added to them; here is what both have.
 */
#ifndef LINOF_MLX_PROFILE_H
#define LINOF_MLX_PROFILE_H

#include <linof/mlx_firmware.h>
#include <linof/mlx_memory.h>

#define LINOF_MLX_QUERY_SIZE	256
#define LINOF_MLX_INIT_HCA_SIZE	512
#define LINOF_MLX_MAX_PORTS	2
#define LINOF_MLX_BOARD_ID_SIZE	65

/* Bits of a big-endian word of an answer, and the u32 that they go to. */
struct linof_mlx_field {
	u8 word;
	u8 high, low;
	bool is_log;
	u16 member;
};

/* For tables of fields. The file defines DECODED as the type that has the members. */
#define LINOF_MLX_NUMBER(name, word, high, low)	{ word, high, low, false, offsetof(DECODED, name) }
#define LINOF_MLX_LOG2(name, word, high, low)	{ word, high, low, true, offsetof(DECODED, name) }

/* A power of two that does not fit is cut to the largest that does. */
void linof_mlx_decode(const u8 *answer, const struct linof_mlx_field *fields, size_t count,
		      void *decoded);

/* A place in one of the card's BARs. */
struct linof_mlx_place {
	u32 bar;
	u32 offset_high;
	u32 offset;
};

/* As the verbs report it. */
static inline u64 linof_mlx_version_code(const struct linof_mlx_version *version)
{
	return (u64)version->major << 32 | version->minor << 16 | version->subminor;
}

/* QUERY_FW. The driver says which BARs the places are in. */
struct linof_mlx_firmware {
	struct linof_mlx_version version;
	u32 pages;
	u32 max_commands;
	struct linof_mlx_place clear_intx;
	struct linof_mlx_place error_buffer;
	u32 error_words;
};

/* In &linof_mlx_caps.flags */
#define LINOF_MLX_CAP_SRQ		BIT(6)
#define LINOF_MLX_CAP_IPOIB_CSUM	BIT(7)
#define LINOF_MLX_CAP_BAD_PKEY_COUNTER	BIT(8)
#define LINOF_MLX_CAP_BAD_QKEY_COUNTER	BIT(9)
#define LINOF_MLX_CAP_PATH_MIGRATION	BIT(17)
#define LINOF_MLX_CAP_ATOMIC		BIT(18)
#define LINOF_MLX_CAP_UD_AV_PORT	BIT(20)

/* QUERY_DEV_CAP, as the card gives it: no entry has been set aside for the driver. */
struct linof_mlx_caps {
	u32 flags, ports;
	u32 max_qps, max_srqs, max_cqs, max_eqs, max_mpts, max_pds, max_mcast_entries;
	u32 reserved_qps, reserved_srqs, reserved_cqs, reserved_eqs, reserved_mpts;
	u32 reserved_mtts, reserved_pds, reserved_uars;
	u32 max_wqes, max_srq_wqes, max_cqes;
	u32 max_sq_sg, max_rq_sg, max_sq_desc_size, max_rq_desc_size;
	u32 max_rd_atomic;		/* as a requester */
	u32 max_responder_depth;	/* the profile gives QPs less */
	u32 ack_delay, rate_support, min_page_size;
	u32 log_uar_mib;
	u32 qpc_size, auxc_size, altc_size, srqc_size, cqc_size, eqc_size, mpt_size;
	u32 max_icm_high, max_icm_low;
};

/* The tables of one kind of object are neighbours here, for its pool. */
enum linof_mlx_table_name {
	LINOF_MLX_QPC, LINOF_MLX_AUXC, LINOF_MLX_ALTC, LINOF_MLX_RDMARC, LINOF_MLX_QP_CMPT,
	LINOF_MLX_SRQC, LINOF_MLX_SRQ_CMPT,
	LINOF_MLX_CQC, LINOF_MLX_CQ_CMPT,
	LINOF_MLX_EQC, LINOF_MLX_EQ_CMPT,
	LINOF_MLX_MPT, LINOF_MLX_MTT, LINOF_MLX_MCG,
	LINOF_MLX_BACKED_TABLES,
	/* These get a place, and no memory from the library. */
	LINOF_MLX_EEC = LINOF_MLX_BACKED_TABLES, LINOF_MLX_EEEC, LINOF_MLX_SCRATCH, LINOF_MLX_UARC,
	LINOF_MLX_TABLES
};

/**
 * struct linof_mlx_profile - how many objects the card gets, and where their contexts lie
 * @tables: A table that the card lacks has no entries.
 * @end: Where the last table ends.
 * @responder_depth: The Reads and atomics that a QP answers at once.
 * @special_qpn: The QP0 of each port starts here, and the QP1 of each follows.
 * @mpt_mask: The bits of a region's number.
 * @first_eq: The lowest event queue that is of use.
 * @most_eqs: How many of them to use.
 * @large_eqes: Their entries have 64 bytes.
 * @first_uar: The lowest UAR that queues may have.
 * @uars: One more than the highest.
 */
struct linof_mlx_profile {
	struct linof_mlx_table tables[LINOF_MLX_TABLES];
	u64 end;
	u32 responder_depth;
	u32 special_qpn;
	u32 mpt_mask;
	u32 first_eq;
	u32 most_eqs;
	bool large_eqes;
	u32 first_uar;
	u32 uars;
};

static inline void linof_mlx_shape(struct linof_mlx_profile *profile,
				   enum linof_mlx_table_name name, u32 entry_size, u32 entries,
				   u32 pinned)
{
	profile->tables[name] = (struct linof_mlx_table) {
		.entry_size = entry_size,
		.entries = entries,
		.pinned = pinned,
	};
}

static inline u32 linof_mlx_uar_count(const struct linof_mlx_caps *caps)
{
	return (u32)SZ_1M << caps->log_uar_mib >> PAGE_SHIFT;
}

static inline u64 linof_mlx_icm_limit(const struct linof_mlx_caps *caps)
{
	return (u64)caps->max_icm_high << 32 | caps->max_icm_low;
}

void linof_mlx_decode_firmware(const u8 *answer, struct linof_mlx_firmware *firmware);
void linof_mlx_decode_caps(const u8 *answer, struct linof_mlx_caps *caps);

/* Each returns what is wrong, or NULL. */
const char *linof_mlx_caps_fault(const struct linof_mlx_caps *caps);
const char *linof_mlx_profile_fault(const struct linof_mlx_profile *profile);

/* Starts the zeroed mailbox of INIT_HCA. The driver adds to it. */
void linof_mlx_encode_init_hca(const struct linof_mlx_profile *profile, u8 *mailbox);

/* The last byte of its flags, and two more that only some cards read. */
#define LINOF_MLX_INIT_FLAGS	0x017
#define LINOF_MLX_INIT_LOG_UARS	0x12a

#endif

// SPDX-License-Identifier: GPL-2.0
/* The stages of a card's start that do not depend on its family. */
#include "common.h"

#define WANTED_PDS		SZ_32K
#define ADAPTER_INTX_PIN	0x10
#define PORT_CLEAR_QKEY_COUNT	BIT(0)

int linof_mlx_query_firmware(struct linof_mlx *card, u8 *answer)
{
	const struct linof_mlx_version *version = &card->firmware.version;
	const struct linof_mlx_version *lowest = &card->model->lowest;
	int err = linof_mlx_query(card, LINOF_MLX_QUERY_FW, answer);

	if (err)
		return err;
	linof_mlx_decode_firmware(answer, &card->firmware);
	if (linof_mlx_too_old(card->model, version))
		pci_warn(card->pdev, "firmware " LINOF_MLX_VERSION_FORMAT " is older than "
			 LINOF_MLX_VERSION_FORMAT ", the lowest supported version; update it if the card misbehaves\n",
			 version->major, version->minor, version->subminor,
			 lowest->major, lowest->minor, lowest->subminor);
	return 0;
}
EXPORT_SYMBOL_GPL(linof_mlx_query_firmware);

int linof_mlx_firmware_start(struct linof_mlx *card)
{
	int err = mlx_lend(card, &card->firmware_area, card->firmware.pages, LINOF_MLX_MAP_FA,
			   LINOF_MLX_UNMAP_FA);

	if (err)
		return err;
	err = linof_mlx_run(card, .op = LINOF_MLX_RUN_FW);
	if (err)
		linof_mlx_firmware_stop(card);
	return err;
}
EXPORT_SYMBOL_GPL(linof_mlx_firmware_start);

void linof_mlx_firmware_stop(struct linof_mlx *card)
{
	mlx_reclaim(card, &card->firmware_area, LINOF_MLX_UNMAP_FA);
}
EXPORT_SYMBOL_GPL(linof_mlx_firmware_stop);

int linof_mlx_icm_open(struct linof_mlx *card)
{
	u64 pages;
	int err;

	err = linof_mlx_run(card, .op = LINOF_MLX_SET_ICM_SIZE, .param = card->profile.end,
			    .result = &pages) ?:
	      mlx_lend(card, &card->aux_area, pages, LINOF_MLX_MAP_ICM_AUX,
		       LINOF_MLX_UNMAP_ICM_AUX);
	if (err)
		return err;
	err = mlx_tables_open(card, card->profile.tables, LINOF_MLX_BACKED_TABLES);
	if (err)
		mlx_reclaim(card, &card->aux_area, LINOF_MLX_UNMAP_ICM_AUX);
	return err;
}
EXPORT_SYMBOL_GPL(linof_mlx_icm_open);

void linof_mlx_icm_close(struct linof_mlx *card)
{
	mlx_tables_close(card, card->profile.tables, LINOF_MLX_BACKED_TABLES);
	mlx_reclaim(card, &card->aux_area, LINOF_MLX_UNMAP_ICM_AUX);
}
EXPORT_SYMBOL_GPL(linof_mlx_icm_close);

int linof_mlx_hca_open(struct linof_mlx *card, const u8 *mailbox)
{
	u8 answer[LINOF_MLX_QUERY_SIZE];
	int err = linof_mlx_run(card, .op = LINOF_MLX_INIT_HCA, .in = mailbox,
				.in_len = LINOF_MLX_INIT_HCA_SIZE);

	if (err)
		return err;
	err = linof_mlx_query(card, LINOF_MLX_QUERY_ADAPTER, answer);
	if (err) {
		linof_mlx_hca_close(card);
		return err;
	}
	card->intx_pin = answer[ADAPTER_INTX_PIN];
	mlx_decode_board_id(answer, card->board_id);
	return 0;
}
EXPORT_SYMBOL_GPL(linof_mlx_hca_open);

void linof_mlx_hca_close(struct linof_mlx *card)
{
	linof_mlx_run(card, .op = LINOF_MLX_CLOSE_HCA);
}
EXPORT_SYMBOL_GPL(linof_mlx_hca_close);

static void pool_of_numbers(struct linof_mlx_pool *pool, u32 first, u32 size)
{
	pool->first = first;
	pool->size = size;
	pool->mask = size - 1;
	mlx_pool_init(pool);
}

static void pool_of_tables(struct linof_mlx *card, struct linof_mlx_pool *pool,
			   enum linof_mlx_table_name first, enum linof_mlx_table_name last)
{
	pool->tables = &card->profile.tables[first];
	pool->table_count = last - first + 1;
	pool_of_numbers(pool, pool->tables->pinned, pool->tables->entries);
}

/* The UAR goes with its pool, and the mapping with the device. */
static int map_kernel_uar(struct linof_mlx *card)
{
	struct linof_mlx_place page = { .bar = LINOF_MLX_UAR_BAR };
	int err;

	if (PHYS_PFN(pci_resource_len(card->pdev, LINOF_MLX_UAR_BAR)) < card->uars.size)
		return linof_mlx_unusable(card, "its second BAR is too small for its doorbell pages");
	err = linof_mlx_pool_get(card, &card->uars, &card->kernel_uar);
	if (err)
		return err;
	page.offset = card->kernel_uar * PAGE_SIZE;
	card->kernel_doorbells = linof_mlx_map(card, &page, PAGE_SIZE);
	return card->kernel_doorbells ? 0 : -ENOMEM;
}

int linof_mlx_objects_open(struct linof_mlx *card)
{
	struct linof_mlx_profile *profile = &card->profile;
	int err;

	pool_of_tables(card, &card->qps, LINOF_MLX_QPC, LINOF_MLX_QP_CMPT);
	pool_of_tables(card, &card->srqs, LINOF_MLX_SRQC, LINOF_MLX_SRQ_CMPT);
	pool_of_tables(card, &card->cqs, LINOF_MLX_CQC, LINOF_MLX_CQ_CMPT);
	pool_of_tables(card, &card->mpts, LINOF_MLX_MPT, LINOF_MLX_MPT);
	card->mpts.mask = profile->mpt_mask;
	pool_of_numbers(&card->pds, card->caps.reserved_pds,
			min_t(u32, card->caps.max_pds, WANTED_PDS));
	pool_of_numbers(&card->uars, profile->first_uar, profile->uars);
	linof_mlx_sinks_init(&card->sinks, card->qps.size, card->cqs.size, card->srqs.size);
	mlx_mcast_open(card);

	err = mlx_mtts_init(&card->mtts, &profile->tables[LINOF_MLX_MTT]) ?: map_kernel_uar(card);
	if (err)
		linof_mlx_objects_close(card);
	return err;
}
EXPORT_SYMBOL_GPL(linof_mlx_objects_open);

void linof_mlx_objects_close(struct linof_mlx *card)
{
	struct linof_mlx_pool *pools[] = {
		&card->qps, &card->srqs, &card->cqs, &card->mpts, &card->pds, &card->uars,
	};

	mlx_mtts_destroy(&card->mtts);
	linof_mlx_mcast_destroy(&card->mcast);
	for (int kind = 0; kind < LINOF_MLX_SINK_KINDS; kind++)
		xa_destroy(&card->sinks.tables[kind]);
	for (size_t i = 0; i < ARRAY_SIZE(pools); i++)
		mlx_pool_destroy(pools[i]);
}
EXPORT_SYMBOL_GPL(linof_mlx_objects_close);

static int set_port_caps(struct linof_adapter *adapter, u32 port, u32 cap_mask,
			 bool reset_qkey_violations)
{
	return linof_mlx_set_port(to_linof_mlx(&adapter->ibdev), port,
				  reset_qkey_violations ? PORT_CLEAR_QKEY_COUNT : 0, cap_mask);
}

int linof_mlx_publish(struct linof_mlx *card)
{
	card->adapter_ops.mad = card->ops->mad;
	card->adapter_ops.set_port_caps = set_port_caps;
	card->adapter_ops.set_node_desc = card->ops->set_node_desc;
	card->adapter.ops = &card->adapter_ops;
	card->adapter.ibdev.phys_port_cnt = card->caps.ports;
	mlx_attributes_install(card);
	return linof_adapter_register(&card->adapter, card->name, &card->pdev->dev);
}
EXPORT_SYMBOL_GPL(linof_mlx_publish);

void linof_mlx_unpublish(struct linof_mlx *card)
{
	linof_adapter_unregister(&card->adapter);
}
EXPORT_SYMBOL_GPL(linof_mlx_unpublish);

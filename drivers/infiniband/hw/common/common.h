/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of ib_mlx_common share. */
#ifndef MLX_COMMON_H
#define MLX_COMMON_H

#include <linof/mlx.h>

/* attributes.c */

void mlx_attributes_install(struct linof_mlx *card);

/* card.c */

/* Enables the PCI function and maps BAR 0. Both are managed resources. */
int mlx_claim(struct linof_mlx *card);

/* command.c */

int mlx_cmds_init(struct linof_mlx *card);
/* With @at_once of 0, commands are polled. */
void mlx_cmds_by_event(struct linof_mlx *card, unsigned int at_once);
bool mlx_cmds_interrupt_arrives(struct linof_mlx *card);
void mlx_cmd_completed(struct linof_mlx *card, u16 token, u8 status, u64 result);
void mlx_cmds_abort(struct linof_mlx *card);

/* events.c */

/* Does what the queue's interrupt would have done. Sleeps. */
void mlx_eq_rescue(struct linof_mlx_eq *eq);

/* firmware.c */

/* From QUERY_ADAPTER. */
void mlx_decode_board_id(const u8 *answer, char id[LINOF_MLX_BOARD_ID_SIZE]);

/* mcast_card.c */

void mlx_mcast_open(struct linof_mlx *card);

/* memory.c */

struct mlx_block {
	struct list_head link;
	void *cpu;
	dma_addr_t dma;
	size_t size;
};

int mlx_memory_alloc(struct linof_mlx *card, struct linof_mlx_memory *memory, size_t size);
void mlx_memory_free(struct linof_mlx *card, struct linof_mlx_memory *memory);
void *mlx_memory_at(struct linof_mlx_memory *memory, size_t offset, dma_addr_t *dma);
int mlx_memory_map_icm(struct linof_mlx *card, struct linof_mlx_memory *memory, u64 address);
/* Lends the firmware memory with MAP_FA or MAP_ICM_AUX, until @unmap takes it back. */
int mlx_lend(struct linof_mlx *card, struct linof_mlx_memory *memory, u64 card_pages,
	     enum linof_mlx_op map, enum linof_mlx_op unmap);
void mlx_reclaim(struct linof_mlx *card, struct linof_mlx_memory *memory, enum linof_mlx_op unmap);

/* pool.c */

void mlx_pool_init(struct linof_mlx_pool *pool);
void mlx_pool_destroy(struct linof_mlx_pool *pool);

/* table.c */

int mlx_tables_open(struct linof_mlx *card, struct linof_mlx_table *tables, unsigned int count);
void mlx_tables_close(struct linof_mlx *card, struct linof_mlx_table *tables, unsigned int count);
int mlx_table_hold(struct linof_mlx *card, struct linof_mlx_table *table, u32 first, u32 count);
void mlx_table_release(struct linof_mlx *card, struct linof_mlx_table *table, u32 first, u32 count);

/* watch.c */

void mlx_watch_init(struct linof_mlx *card);
void mlx_watch(struct linof_mlx *card);
void mlx_unwatch(struct linof_mlx *card);
/* Any context, also while the card is not watched. */
void mlx_watch_now(struct linof_mlx *card);
/* Stops the card if it reports a fatal error or has gone. Sleeps. */
void mlx_check_health(struct linof_mlx *card);

/* mtt.c */

/* Runs start on a cache line, since the card writes some and the host others. */
#define MLX_MTT_SEGMENT	16

/* The table's pinned entries are the firmware's. */
int mlx_mtts_init(struct linof_mlx_mtts *mtts, struct linof_mlx_table *table);
void mlx_mtts_destroy(struct linof_mlx_mtts *mtts);
int mlx_mtts_reserve(struct linof_mlx_mtts *mtts, u32 count, u32 *first);
void mlx_mtts_unreserve(struct linof_mlx_mtts *mtts, u32 first, u32 count);
/* Fills a run of 512 entries at most, if the table is reachable. Any context; orders nothing. */
void mlx_mtt_write(struct linof_mlx *card, const struct linof_mlx_mtt *mtt, const u64 *pages,
		   u32 count);

/* Gives the pages of a new run, one a call and in order. */
typedef dma_addr_t mlx_page_source(void *context, u32 index);

/* Allocates a run and lists its pages. */
int mlx_mtt_list(struct linof_mlx *card, struct linof_mlx_mtt *mtt, size_t count,
		 unsigned int page_shift, mlx_page_source *source, void *context);

#endif

// SPDX-License-Identifier: GPL-2.0
/* The module's parameters. Their names and defaults are those of Linux's own driver. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "mthca.h"

#define DEFAULT_WISHES {		\
	.qps = SZ_64K,			\
	.responder_depth = 4,		\
	.cqs = SZ_64K,			\
	.mcast_entries = SZ_8K,		\
	.mpts = SZ_128K,		\
	.mtt_segments = SZ_1M,		\
	.log_mtts_per_segment = 3,	\
}

#define MOST_LOG_MTTS_PER_SEGMENT	5

struct mthca_wishes mthca_wishes = DEFAULT_WISHES;
int mthca_msi_x = 1;
int mthca_tune_pci;
int mthca_stays_stopped;

module_param_named(num_qp, mthca_wishes.qps, int, 0444);
MODULE_PARM_DESC(num_qp, "QPs on each card (default: 65536)");
module_param_named(rdb_per_qp, mthca_wishes.responder_depth, int, 0444);
MODULE_PARM_DESC(rdb_per_qp, "Reads and atomics that a QP answers at once (default: 4)");
module_param_named(num_cq, mthca_wishes.cqs, int, 0444);
MODULE_PARM_DESC(num_cq, "CQs on each card (default: 65536)");
module_param_named(num_mcg, mthca_wishes.mcast_entries, int, 0444);
MODULE_PARM_DESC(num_mcg, "Multicast groups on each card (default: 8192)");
module_param_named(num_mpt, mthca_wishes.mpts, int, 0444);
MODULE_PARM_DESC(num_mpt, "Memory regions on each card (default: 131072)");
module_param_named(num_mtt, mthca_wishes.mtt_segments, int, 0444);
MODULE_PARM_DESC(num_mtt, "Pages that can be registered, over 2^log_mtts_per_seg (default: 1048576)");
module_param_named(log_mtts_per_seg, mthca_wishes.log_mtts_per_segment, int, 0444);
MODULE_PARM_DESC(log_mtts_per_seg, "See num_mtt; 1 to 5 (default: 3)");
module_param_named(msi_x, mthca_msi_x, int, 0444);
MODULE_PARM_DESC(msi_x, "0 uses the interrupt line without trying MSI-X (default: 1)");
module_param_named(tune_pci, mthca_tune_pci, int, 0444);
MODULE_PARM_DESC(tune_pci, "1 lets the card make the longest reads that its bus allows (default: 0)");
module_param_named(catas_reset_disable, mthca_stays_stopped, int, 0644);
MODULE_PARM_DESC(catas_reset_disable, "1 leaves a card stopped after a fatal error (default: 0)");

static int num_udav, fmr_reserved_mtts, fw_cmd_doorbell, debug_level;

module_param(num_udav, int, 0444);
MODULE_PARM_DESC(num_udav, "Ignored: address vectors lie in host memory");
module_param(fmr_reserved_mtts, int, 0444);
MODULE_PARM_DESC(fmr_reserved_mtts, "Ignored: FMRs share the translations of other regions");
module_param(fw_cmd_doorbell, int, 0644);
MODULE_PARM_DESC(fw_cmd_doorbell, "Ignored: commands go through the command register");
module_param(debug_level, int, 0644);
MODULE_PARM_DESC(debug_level, "Ignored: use dynamic debug");

static void settle(const char *name, int *value, int settled)
{
	if (*value != settled)
		pr_warn("%s cannot be %d; using %d\n", name, *value, settled);
	*value = settled;
}

static void settle_count(const char *name, int *value, int fallback)
{
	settle(name, value, *value > 0 ? roundup_pow_of_two(min_t(int, *value, SZ_1G)) : fallback);
}

void mthca_parameters_settle(void)
{
	const struct mthca_wishes defaults = DEFAULT_WISHES;
	struct mthca_wishes *wishes = &mthca_wishes;
	int *log = &wishes->log_mtts_per_segment;

	settle_count("num_qp", &wishes->qps, defaults.qps);
	settle_count("rdb_per_qp", &wishes->responder_depth, defaults.responder_depth);
	settle_count("num_cq", &wishes->cqs, defaults.cqs);
	settle_count("num_mcg", &wishes->mcast_entries, defaults.mcast_entries);
	settle_count("num_mpt", &wishes->mpts, defaults.mpts);
	settle_count("num_mtt", &wishes->mtt_segments, defaults.mtt_segments);
	if (*log < 1 || *log > MOST_LOG_MTTS_PER_SEGMENT)
		settle("log_mtts_per_seg", log, defaults.log_mtts_per_segment);
}

// SPDX-License-Identifier: GPL-2.0
/* A card's life as a PCI driver sees it: up through its family's stages, and down again. */
#include <linof/recovery.h>

#include "common.h"

/* The PCI function's driver data. It outlasts the cards that failures and suspends replace. */
struct binding {
	struct linof_recovery recovery;
	struct pci_dev *pdev;
	const struct linof_mlx_model *model;
	const struct linof_mlx_kind *kind;
};

static const struct linof_mlx_stage *stages_end(const struct linof_mlx *card)
{
	const struct linof_mlx_stage *stage = card->ops->stages;

	while (stage->enter)
		stage++;
	return stage;
}

static void stages_leave(struct linof_mlx *card, const struct linof_mlx_stage *stage)
{
	while (stage != card->ops->stages)
		if ((--stage)->leave)
			stage->leave(card);
}

static int stages_enter(struct linof_mlx *card)
{
	for (const struct linof_mlx_stage *stage = card->ops->stages; stage->enter; stage++) {
		int err = stage->enter(card);

		if (err) {
			stages_leave(card, stage);
			return err;
		}
	}
	return 0;
}

static void card_free(struct linof_mlx *card)
{
	pci_clear_master(card->pdev);
	devres_release_group(&card->pdev->dev, card);
	ib_dealloc_device(&card->adapter.ibdev);
}

static struct linof_mlx *card_create(struct binding *binding, const char *name)
{
	struct ib_device *ibdev = _ib_alloc_device(binding->kind->ops->size, &init_net);
	struct device *device = &binding->pdev->dev;
	struct linof_mlx *card;
	int err;

	if (!ibdev)
		return ERR_PTR(-ENOMEM);
	card = to_linof_mlx(ibdev);
	card->adapter.recovery = &binding->recovery;
	card->pdev = binding->pdev;
	card->model = binding->model;
	card->kind = binding->kind;
	card->ops = card->kind->ops;
	card->name = name ?: card->ops->device_name;

	/* A suspend or a recovery must release the managed resources too, and is no unbind. */
	if (!devres_open_group(device, card, GFP_KERNEL)) {
		ib_dealloc_device(ibdev);
		return ERR_PTR(-ENOMEM);
	}
	err = mlx_claim(card) ?: stages_enter(card);
	devres_close_group(device, card);
	if (!err)
		return card;
	card_free(card);
	return ERR_PTR(err);
}

static struct linof_adapter *card_start(struct linof_recovery *recovery, const char *name)
{
	struct binding *binding = container_of(recovery, struct binding, recovery);
	struct linof_mlx *card = card_create(binding, name);
	const struct linof_mlx_version *version;

	if (IS_ERR(card)) {
		/* Whoever declines the card has said why. */
		if (PTR_ERR(card) != -ENODEV)
			pci_err(binding->pdev, "cannot start the card: %s (%pe)\n",
				PTR_ERR(card) == -ENOMEM ? "out of memory" : "a step failed", card);
		return ERR_CAST(card);
	}
	version = &card->firmware.version;
	pci_info(card->pdev, "%s: %s with firmware " LINOF_MLX_VERSION_FORMAT ", %u ports, %d completion vectors\n",
		 dev_name(&card->adapter.ibdev.dev), card->model->name, version->major,
		 version->minor, version->subminor, card->caps.ports,
		 card->adapter.ibdev.num_comp_vectors);
	return &card->adapter;
}

static void card_stop(struct linof_adapter *adapter)
{
	struct linof_mlx *card = to_linof_mlx(&adapter->ibdev);

	if (!pci_device_is_present(card->pdev))
		linof_mlx_fail(card, "it has left the bus");
	stages_leave(card, stages_end(card));
	card_free(card);
}

static bool card_may_restart(struct linof_adapter *adapter)
{
	struct linof_mlx *card = to_linof_mlx(&adapter->ibdev);
	const int *stays_stopped = card->ops->stays_stopped;

	return !card->lost && !(stays_stopped && READ_ONCE(*stays_stopped));
}

static const struct linof_recovery_ops recovery_ops = {
	.start = card_start,
	.stop = card_stop,
	.may_restart = card_may_restart,
};

int linof_mlx_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct binding *binding = devm_kzalloc(&pdev->dev, sizeof(*binding), GFP_KERNEL);

	if (!binding)
		return -ENOMEM;
	binding->pdev = pdev;
	binding->model = linof_mlx_model_of(pdev->device);
	binding->kind = (const struct linof_mlx_kind *)id->driver_data;
	/* new_id and driver_override can offer any device. */
	if (!binding->model || !binding->kind)
		return dev_err_probe(&pdev->dev, -EINVAL, "this driver does not know the card\n");
	linof_recovery_init(&binding->recovery, &recovery_ops, &pdev->dev);
	pci_set_drvdata(pdev, &binding->recovery);
	return linof_recovery_start(&binding->recovery);
}
EXPORT_SYMBOL_GPL(linof_mlx_probe);

/* Also for shutdown: the card must have let go of all memory before another kernel starts. */
void linof_mlx_remove(struct pci_dev *pdev)
{
	linof_recovery_stop(pci_get_drvdata(pdev));
}
EXPORT_SYMBOL_GPL(linof_mlx_remove);

/* The card keeps nothing while the machine sleeps, so its device goes and comes anew. */
static int suspend(struct device *device)
{
	linof_recovery_stop(dev_get_drvdata(device));
	return 0;
}

static int resume(struct device *device)
{
	return linof_recovery_start(dev_get_drvdata(device));
}

EXPORT_GPL_SIMPLE_DEV_PM_OPS(linof_mlx_pm_ops, suspend, resume);

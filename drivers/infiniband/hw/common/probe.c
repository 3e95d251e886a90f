// SPDX-License-Identifier: GPL-2.0
/* A card's life as a PCI driver sees it: up through its family's stages, and down again. */
#include "common.h"

/* The PCI function's driver data. There is no card while the machine sleeps. */
struct binding {
	const struct linof_mlx_model *model;
	const struct linof_mlx_kind *kind;
	struct linof_mlx *card;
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

static int attach(struct pci_dev *pdev)
{
	struct binding *binding = pci_get_drvdata(pdev);
	struct ib_device *ibdev = _ib_alloc_device(binding->kind->ops->size);
	const struct linof_mlx_version *version;
	struct linof_mlx *card;
	int err;

	if (!ibdev)
		return -ENOMEM;
	card = to_linof_mlx(ibdev);
	card->pdev = pdev;
	card->model = binding->model;
	card->kind = binding->kind;
	card->ops = card->kind->ops;

	/* A suspend must release the managed resources too, and is no unbind. */
	if (!devres_open_group(&pdev->dev, card, GFP_KERNEL)) {
		ib_dealloc_device(ibdev);
		return -ENOMEM;
	}
	err = mlx_claim(card) ?: stages_enter(card);
	devres_close_group(&pdev->dev, card);
	if (err) {
		card_free(card);
		return err;
	}
	binding->card = card;
	version = &card->firmware.version;
	pci_info(pdev, "%s: %s with firmware " LINOF_MLX_VERSION_FORMAT ", %u ports, %d completion vectors\n",
		 dev_name(&ibdev->dev), card->model->name, version->major, version->minor,
		 version->subminor, card->caps.ports, ibdev->num_comp_vectors);
	return 0;
}

int linof_mlx_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct binding *binding = devm_kzalloc(&pdev->dev, sizeof(*binding), GFP_KERNEL);

	if (!binding)
		return -ENOMEM;
	binding->model = linof_mlx_model_of(pdev->device);
	binding->kind = (const struct linof_mlx_kind *)id->driver_data;
	/* new_id and driver_override can offer any device. */
	if (!binding->model || !binding->kind)
		return dev_err_probe(&pdev->dev, -EINVAL, "this driver does not know the card\n");
	pci_set_drvdata(pdev, binding);
	return attach(pdev);
}
EXPORT_SYMBOL_GPL(linof_mlx_probe);

/* Also for shutdown: the card must have let go of all memory before another kernel starts. */
void linof_mlx_remove(struct pci_dev *pdev)
{
	struct binding *binding = pci_get_drvdata(pdev);
	struct linof_mlx *card = binding->card;

	if (!card)
		return;
	if (!pci_device_is_present(pdev))
		linof_mlx_fail(card, "it has been removed");
	stages_leave(card, stages_end(card));
	binding->card = NULL;
	card_free(card);
}
EXPORT_SYMBOL_GPL(linof_mlx_remove);

/* The card keeps nothing while the machine sleeps, so its device goes and comes anew. */
static int suspend(struct device *device)
{
	linof_mlx_remove(to_pci_dev(device));
	return 0;
}

static int resume(struct device *device)
{
	return attach(to_pci_dev(device));
}

EXPORT_GPL_SIMPLE_DEV_PM_OPS(linof_mlx_pm_ops, suspend, resume);

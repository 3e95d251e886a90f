// SPDX-License-Identifier: GPL-2.0
/*
 * What no interrupt announces: a fatal error, a card that has left the bus, and
 * an event whose interrupt was lost. One work item looks for them while the
 * event queues are open, and tells the card's users of any failure.
 */
#include "common.h"

#define WATCH_INTERVAL		HZ
/* For a second look at an event, and for all looks after an interrupt was lost. */
#define HURRIED_INTERVAL	msecs_to_jiffies(10)
#define HURRIED_LOOKS		500

#define ERROR_WORDS_SHOWN	16

void mlx_check_health(struct linof_mlx *card)
{
	u32 count = min_t(u32, card->firmware.error_words, ERROR_WORDS_SHOWN);
	__be32 words[ERROR_WORDS_SHOWN];

	if (!card->error_buffer || READ_ONCE(card->stopping) || !ioread32(card->error_buffer))
		return;
	__ioread32_copy(words, card->error_buffer, count);
	if (pci_device_is_present(card->pdev))
		linof_mlx_fail(card, "its firmware reports the fatal error %*phN",
			       (int)(count * sizeof(*words)), words);
	else
		linof_mlx_fail(card, "it has left the bus");
}

/* A queue is silent until it is read, so an event that two looks find has lost its interrupt. */
static void watch_eq(struct linof_mlx_eq *eq)
{
	struct linof_mlx *card = eq->card;
	u32 consumed = READ_ONCE(eq->consumed);
	bool seen_before = eq->seen_waiting && eq->seen_consumed == consumed;

	eq->seen_consumed = consumed;
	eq->seen_waiting = card->ops->eq_has_event(eq, consumed);
	if (!eq->seen_waiting)
		return;
	if (!seen_before) {
		card->hurried_looks = max(card->hurried_looks, 1U);
		return;
	}
	if (!card->lost_interrupts++)
		pci_notice(card->pdev, "an interrupt was lost or is late; the driver looks for such events itself\n");
	card->hurried_looks = HURRIED_LOOKS;
	mlx_eq_rescue(eq);
}

static void watch_work(struct work_struct *work)
{
	struct linof_mlx *card = container_of(to_delayed_work(work), struct linof_mlx, watch);

	if (card->hurried_looks)
		card->hurried_looks--;
	/* A look at the queues costs the card nothing, but this reads a register. */
	if (card->hurried_looks % (WATCH_INTERVAL / HURRIED_INTERVAL) == 0)
		mlx_check_health(card);
	if (linof_mlx_failed(card)) {
		disable_delayed_work(&card->watch);
		linof_mlx_verbs_failed(card);
		linof_adapter_failed(&card->adapter);
		return;
	}
	for (unsigned int i = 0; i < card->eq_count; i++)
		watch_eq(&card->eqs[i]);
	queue_delayed_work(system_long_wq, &card->watch,
			   card->hurried_looks ? HURRIED_INTERVAL :
						 round_jiffies_relative(WATCH_INTERVAL));
}

void mlx_watch_now(struct linof_mlx *card)
{
	mod_delayed_work(system_long_wq, &card->watch, 0);
}

void mlx_watch_init(struct linof_mlx *card)
{
	INIT_DELAYED_WORK(&card->watch, watch_work);
	disable_delayed_work(&card->watch);
}

void mlx_watch(struct linof_mlx *card)
{
	struct linof_mlx_firmware *firmware = &card->firmware;
	u64 size = (u64)firmware->error_words * sizeof(u32);

	if (size)
		card->error_buffer = linof_mlx_map(card, &firmware->error_buffer, size);
	if (!card->error_buffer)
		pci_warn(card->pdev, "cannot read the firmware's error buffer, so only a timeout will show its failure\n");
	enable_delayed_work(&card->watch);
	mlx_watch_now(card);
}

void mlx_unwatch(struct linof_mlx *card)
{
	disable_delayed_work_sync(&card->watch);
}

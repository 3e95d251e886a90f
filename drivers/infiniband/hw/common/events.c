// SPDX-License-Identifier: GPL-2.0
/* Event queues, their interrupts, and the events that concern the whole card. */
#include <linux/bitfield.h>
#include <linux/interrupt.h>
#include <linux/slab.h>

#include "common.h"

#define EVENT_FATAL		0x08
#define EVENT_PORT		0x09
#define EVENT_COMMAND		0x0a
#define EVENT_MEMORY_ERROR	0x0e
#define EVENT_OVERFLOW		0x0f
#define CARD_EVENTS	(BIT(EVENT_PORT) | BIT(EVENT_COMMAND) | BIT(EVENT_MEMORY_ERROR))

/*
 * Path migration and its failure (0x01, 0x07), first packet (0x02), drained
 * send queue (0x03), errors of a CQ (0x04) and of a QP (0x05, 0x10, 0x11).
 */
#define QUEUE_EVENTS	(GENMASK(0x05, 0x01) | BIT(0x07) | GENMASK(0x11, 0x10))
/* An SRQ's error (0x12), a QP's last request from it (0x13), and its limit (0x14). */
#define SRQ_EVENTS	GENMASK(0x14, 0x12)

#define PORT_IS_ACTIVE		4
#define PORT_NUMBER		GENMASK(31, 28)
#define MAP_EQ_UNMAP		BIT(31)

#define FEWEST_EVENTS		256
#define MOST_COMP_VECTORS	64

void linof_mlx_event(struct linof_mlx *card, const struct linof_mlx_eqe *eqe)
{
	const __be32 *words = eqe->words;
	u8 type = READ_ONCE(eqe->type);

	switch (type) {
	case EVENT_COMMAND:
		mlx_cmd_completed(card, lower_16_bits(be32_to_cpu(words[0])),
				  be32_to_cpu(words[2]) & U8_MAX,
				  (u64)be32_to_cpu(words[3]) << 32 | be32_to_cpu(words[4]));
		break;
	case EVENT_PORT:
		linof_adapter_port_event(&card->adapter, be32_get_bits(words[2], PORT_NUMBER),
					 eqe->subtype == PORT_IS_ACTIVE ? IB_EVENT_PORT_ACTIVE :
									  IB_EVENT_PORT_ERR);
		break;
	case EVENT_FATAL:
		dev_err_ratelimited(&card->pdev->dev, "the firmware reports a fatal error\n");
		mlx_watch_now(card);
		break;
	case EVENT_MEMORY_ERROR:
		dev_warn_ratelimited(&card->pdev->dev, "the card found an error in its own memory\n");
		break;
	case EVENT_OVERFLOW:
		dev_err_ratelimited(&card->pdev->dev, "an event queue overflowed, so events were lost\n");
		break;
	default:
		if (type < BITS_PER_LONG && (QUEUE_EVENTS | SRQ_EVENTS) & BIT(type))
			linof_mlx_sinks_dispatch(&card->sinks, type,
						 be32_get_bits(words[0], LINOF_MLX_EVENT_NUMBER));
		else
			dev_warn_ratelimited(&card->pdev->dev, "ignoring an event of unknown type %#x\n",
					     type);
	}
}
EXPORT_SYMBOL_GPL(linof_mlx_event);

static irqreturn_t eq_interrupt(int irq, void *data)
{
	struct linof_mlx_eq *eq = data;

	if (!READ_ONCE(eq->card->stopping))
		eq->card->ops->eq_poll(eq);
	return IRQ_HANDLED;
}

/* One line serves all queues, and perhaps other devices. */
static irqreturn_t line_interrupt(int irq, void *data)
{
	struct linof_mlx *card = data;
	bool ours = false;

	if (READ_ONCE(card->stopping))
		return IRQ_NONE;
	/* The register has 64 bits, one for each pin, and takes them 32 at a time. */
	iowrite32be(BIT(card->intx_pin % 32),
		    card->clear_intx + (card->intx_pin < 32) * sizeof(u32));
	if (card->ops->intx_taken)
		card->ops->intx_taken(card);
	for (unsigned int i = 0; i < card->eq_count; i++)
		ours |= card->ops->eq_poll(&card->eqs[i]);
	return IRQ_RETVAL(ours);
}

void mlx_eq_rescue(struct linof_mlx_eq *eq)
{
	struct linof_mlx *card = eq->card;

	disable_irq(eq->irq);
	/* A handler may raise a softirq, which then runs when this is undone. */
	local_bh_disable();
	spin_lock_irq(&card->rescue_lock);
	if (card->pdev->msix_enabled)
		eq_interrupt(eq->irq, eq);
	else
		line_interrupt(eq->irq, card);
	spin_unlock_irq(&card->rescue_lock);
	local_bh_enable();
	enable_irq(eq->irq);
}

void linof_mlx_eq_synchronize(struct linof_mlx_eq *eq)
{
	synchronize_irq(eq->irq);
	spin_lock_irq(&eq->card->rescue_lock);
	spin_unlock_irq(&eq->card->rescue_lock);
}

static void eq_free(struct linof_mlx_eq *eq)
{
	linof_mlx_mtt_free(eq->card, &eq->mtt);
	kfree(eq->pages);
	mlx_memory_free(eq->card, &eq->memory);
}

static void eq_release(struct linof_mlx_eq *eq)
{
	if (eq->card->ops->eq_release)
		eq->card->ops->eq_release(eq);
}

static dma_addr_t eq_page(void *context, u32 index)
{
	struct linof_mlx_eq *eq = context;
	dma_addr_t dma;

	eq->pages[index] = mlx_memory_at(&eq->memory, index * PAGE_SIZE, &dma);
	return dma;
}

static int eq_create(struct linof_mlx_eq *eq)
{
	size_t pages = PFN_UP((size_t)eq->entries << eq->shift);
	__be32 context[LINOF_MLX_EQ_CONTEXT_WORDS] = {};
	struct linof_mlx *card = eq->card;
	int err;

	err = mlx_memory_alloc(card, &eq->memory, pages * PAGE_SIZE);
	if (err)
		return err;
	eq->pages = kcalloc(pages, sizeof(*eq->pages), GFP_KERNEL);
	err = eq->pages ? mlx_mtt_list(card, &eq->mtt, pages, PAGE_SHIFT, eq_page, eq) : -ENOMEM;
	if (!err)
		err = card->ops->eq_prepare(eq, context);
	if (err)
		goto free;
	err = linof_mlx_run(card, .op = LINOF_MLX_SW2HW_EQ, .in_mod = eq->number, .in = context,
			    .in_len = sizeof(context));
	if (err)
		goto release;
	card->ops->eq_poll(eq);
	return 0;

release:
	eq_release(eq);
free:
	eq_free(eq);
	return err;
}

static void eqs_destroy(struct linof_mlx *card, unsigned int count)
{
	bool wanted_back = card->ops->returns_eq_context;
	__be32 unread;

	while (count--) {
		struct linof_mlx_eq *eq = &card->eqs[count];

		linof_mlx_run(card, .op = LINOF_MLX_HW2SW_EQ, .op_mod = !wanted_back,
			      .in_mod = eq->number, .out = wanted_back ? &unread : NULL);
		eq_release(eq);
		eq_free(eq);
	}
	kfree(card->eqs);
}

static int eqs_create(struct linof_mlx *card)
{
	/*
	 * A CQ has one completion event pending at most. The first queue is as long:
	 * a process can make all its queues fail at once, and their events must leave
	 * room for the answers to commands.
	 */
	u32 events = max_t(u32, linof_mlx_pool_capacity(&card->cqs), FEWEST_EVENTS);

	card->eqs = kcalloc(card->eq_count, sizeof(*card->eqs), GFP_KERNEL);
	if (!card->eqs)
		return -ENOMEM;

	for (unsigned int i = 0; i < card->eq_count; i++) {
		struct linof_mlx_eq *eq = &card->eqs[i];
		int err;

		eq->card = card;
		eq->number = card->profile.first_eq + i;
		eq->vector = card->pdev->msix_enabled ? i : 0;
		eq->irq = pci_irq_vector(card->pdev, eq->vector);
		eq->entries = roundup_pow_of_two(events + LINOF_MLX_EQ_SLACK);
		eq->shift = ilog2(sizeof(struct linof_mlx_eqe)) + card->profile.large_eqes;
		snprintf(eq->name, sizeof(eq->name), "%s-%u@pci:%s",
			 dev_driver_string(&card->pdev->dev), i, pci_name(card->pdev));
		err = eq_create(eq);
		if (err) {
			eqs_destroy(card, i);
			return err;
		}
	}
	return 0;
}

static void irqs_free(struct linof_mlx *card, unsigned int count)
{
	if (!card->pdev->msix_enabled) {
		free_irq(card->eqs->irq, card);
		return;
	}
	while (count--) {
		irq_update_affinity_hint(card->eqs[count].irq, NULL);
		free_irq(card->eqs[count].irq, &card->eqs[count]);
	}
}

static int irqs_request(struct linof_mlx *card)
{
	int node = dev_to_node(&card->pdev->dev);

	if (!card->pdev->msix_enabled)
		return request_irq(card->eqs->irq, line_interrupt, IRQF_SHARED, card->eqs->name,
				   card);

	for (unsigned int i = 0; i < card->eq_count; i++) {
		struct linof_mlx_eq *eq = &card->eqs[i];
		int err = request_irq(eq->irq, eq_interrupt, 0, eq->name, eq);

		if (err) {
			irqs_free(card, i);
			return err;
		}
		if (i)
			irq_set_affinity_and_hint(eq->irq,
						  cpumask_of(cpumask_local_spread(i - 1, node)));
	}
	return 0;
}

static int events_route(struct linof_mlx *card, u32 flags)
{
	return linof_mlx_run(card, .op = LINOF_MLX_MAP_EQ, .param = card->event_mask,
			     .in_mod = card->eqs->number | flags);
}

static void eqs_stop(struct linof_mlx *card)
{
	mlx_cmds_by_event(card, 0);
	events_route(card, MAP_EQ_UNMAP);
	irqs_free(card, card->eq_count);
	eqs_destroy(card, card->eq_count);
	pci_free_irq_vectors(card->pdev);
}

/* Takes over the @vectors that have been allocated. Returns -ETIME if they stay silent. */
static int eqs_try(struct linof_mlx *card, unsigned int vectors)
{
	int err;

	card->eq_count = max(vectors, 2U);
	card->adapter.ibdev.num_comp_vectors = card->eq_count - 1;
	err = eqs_create(card);
	if (err)
		goto free_vectors;
	err = irqs_request(card);
	if (err)
		goto destroy_eqs;
	err = events_route(card, 0);
	if (err)
		goto free_irqs;

	mlx_cmds_by_event(card, card->firmware.max_commands);
	if (mlx_cmds_interrupt_arrives(card))
		return 0;
	eqs_stop(card);
	return linof_mlx_failed(card) ? -EIO : -ETIME;

free_irqs:
	irqs_free(card, card->eq_count);
destroy_eqs:
	eqs_destroy(card, card->eq_count);
free_vectors:
	pci_free_irq_vectors(card->pdev);
	return err;
}

/* A completion vector for each processor. Returns -ETIME if the line is worth a try. */
static int eqs_try_msix(struct linof_mlx *card)
{
	u32 wanted = 1 + min_t(u32, num_online_cpus(), MOST_COMP_VECTORS);
	int count = pci_alloc_irq_vectors(card->pdev, 2, min(wanted, card->profile.most_eqs),
					  PCI_IRQ_MSIX);
	int err;

	if (count == -ENOMEM)
		return count;
	if (count < 0) {
		pci_info(card->pdev, "there is no MSI-X, so all queues share one interrupt line\n");
		return -ETIME;
	}
	err = eqs_try(card, count);
	if (err == -ETIME)
		pci_warn(card->pdev, "MSI-X interrupts are not delivered; falling back to INTx\n");
	return err;
}

static int eqs_try_line(struct linof_mlx *card)
{
	int err = pci_alloc_irq_vectors(card->pdev, 1, 1, PCI_IRQ_INTX);

	if (err < 0)
		return linof_mlx_unusable(card, "it has no interrupt line");
	err = eqs_try(card, 1);
	if (err == -ETIME)
		return linof_mlx_unusable(card, "its interrupts do not arrive; check the BIOS's interrupt routing");
	return err;
}

int linof_mlx_eqs_open(struct linof_mlx *card, u64 events, bool try_msix)
{
	int err;

	card->event_mask = events | CARD_EVENTS | QUEUE_EVENTS;
	if (card->caps.flags & LINOF_MLX_CAP_SRQ)
		card->event_mask |= SRQ_EVENTS;
	card->clear_intx = linof_mlx_map(card, &card->firmware.clear_intx, sizeof(u64));
	if (!card->clear_intx)
		return -ENOMEM;

	err = try_msix ? eqs_try_msix(card) : -ETIME;
	if (err == -ETIME)
		err = eqs_try_line(card);
	if (!err)
		mlx_watch(card);
	return err;
}
EXPORT_SYMBOL_GPL(linof_mlx_eqs_open);

void linof_mlx_eqs_close(struct linof_mlx *card)
{
	mlx_unwatch(card);
	eqs_stop(card);
}
EXPORT_SYMBOL_GPL(linof_mlx_eqs_close);

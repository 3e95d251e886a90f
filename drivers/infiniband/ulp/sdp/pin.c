// SPDX-License-Identifier: GPL-2.0
/* Brings in a caller's memory, and pins what the card reads or writes while the call waits. */
#include "link.h"

#include <linux/mm.h>
#include <linux/sched/signal.h>

/* For a copy that met a missing page. Lets go of the socket lock, and returns 0 to try again. */
int sdp_fault_in(struct sdp_sock *ssk, const struct iov_iter *iter, size_t bytes)
{
	size_t missing;

	if (!user_backed_iter(iter) || fatal_signal_pending(current))
		return -EFAULT;
	release_sock(&ssk->sk);
	missing = iov_iter_rw(iter) == WRITE ? fault_in_iov_iter_readable(iter, bytes) :
					       fault_in_iov_iter_writeable(iter, bytes);
	lock_sock(&ssk->sk);
	return missing ? -EFAULT : 0;
}

static void uncharge(unsigned int pages)
{
	atomic64_sub(pages, &current->mm->pinned_vm);
}

/* Shares RLIMIT_MEMLOCK with the memory that the process has registered by verbs. */
static bool charge(unsigned int pages)
{
	u64 total = atomic64_add_return(pages, &current->mm->pinned_vm);

	if (total <= rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT ||
	    ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK))
		return true;
	uncharge(pages);
	return false;
}

static int map(struct sdp_pin *pin)
{
	int err = ib_dma_map_sgtable_attrs(pin->link->dev->ib, &pin->table, pin->direction, 0);

	if (err)
		sg_free_table(&pin->table);
	else
		kref_get(&pin->link->kref);
	return err;
}

/* How many of @count pages one entry can span, with their struct pages in a row too. */
static unsigned int run_length(struct page **pages, unsigned int count)
{
	unsigned int length = 1;

	while (length < count && pages[length] == pages[0] + length &&
	       page_to_pfn(pages[length]) == page_to_pfn(pages[0]) + length)
		length++;
	return length;
}

/* sg_alloc_table_from_pages() would add a tenth to the cost of a transfer. */
static int list_pages(struct sdp_pin *pin, u32 offset)
{
	unsigned int longest = ib_dma_max_seg_size(pin->link->dev->ib) >> PAGE_SHIFT;
	struct page **next, **end = pin->pages + pin->page_count;
	unsigned int runs = 0;
	u32 left = pin->bytes;

	for (next = pin->pages; next < end; runs++)
		next += run_length(next, min_t(unsigned int, end - next, longest));
	if (sg_alloc_table(&pin->table, runs, GFP_KERNEL))
		return -ENOMEM;

	next = pin->pages;
	for (struct scatterlist *sg = pin->table.sgl; sg; sg = sg_next(sg)) {
		unsigned int pages = run_length(next, min_t(unsigned int, end - next, longest));

		sg_set_page(sg, *next, min_t(u32, left, pages * PAGE_SIZE - offset), offset);
		next += pages;
		left -= sg->length;
		offset = 0;
	}
	return 0;
}

static void let_go(struct sdp_pin *pin, bool dirty)
{
	unpin_user_pages_dirty_lock(pin->pages, pin->page_count, dirty);
	kvfree(pin->pages);
}

/*
 * Pins the start of @iter, up to @most bytes of its present segment, and leaves @iter
 * alone. It lets go of the socket lock, and fails if the connection ends meanwhile.
 */
int sdp_pin_user(struct sdp_pin *pin, struct sdp_sock *ssk, const struct iov_iter *iter, u32 most)
{
	int connection = ssk->sk.sk_disconnects;
	struct iov_iter rest = *iter;
	size_t offset;
	ssize_t bytes;

	*pin = (struct sdp_pin){
		.link = ssk->link,
		.direction = iov_iter_rw(iter) == WRITE ? DMA_TO_DEVICE : DMA_FROM_DEVICE,
	};
	release_sock(&ssk->sk);
	bytes = iov_iter_extract_pages(&rest, &pin->pages, most, UINT_MAX, 0, &offset);
	lock_sock(&ssk->sk);
	if (bytes <= 0)
		goto release;
	pin->bytes = bytes;
	pin->page_count = PFN_UP(offset + bytes);
	if (!sdp_still_linked(ssk, connection) || !charge(pin->page_count))
		goto release;
	if (!list_pages(pin, offset) && !map(pin))
		return 0;

	uncharge(pin->page_count);
release:
	let_go(pin, false);
	sdp_count(ssk, SDP_PINS_REFUSED, 1);
	return -ENOMEM;
}

int sdp_pin_buf(struct sdp_pin *pin, struct sdp_link *link, struct sdp_buf *buf, u32 bytes)
{
	*pin = (struct sdp_pin){ .link = link, .direction = DMA_FROM_DEVICE, .bytes = bytes };
	if (sg_alloc_table(&pin->table, 1, GFP_KERNEL))
		return -ENOMEM;
	sg_set_buf(pin->table.sgl, buf->data, bytes);
	return map(pin);
}

/*
 * Either the card has finished with the memory, or the link is closed, and this
 * waits without the socket lock until the card has been stopped. Returns false
 * in that case: the link may be gone, and the socket in any state.
 */
bool sdp_unpin(struct sdp_pin *pin)
{
	struct sdp_link *link = pin->link;
	bool alive = !link->closed;

	if (!alive) {
		release_sock(&link->ssk->sk);
		wait_for_completion(&link->silenced);
		lock_sock(&link->ssk->sk);
	}
	ib_dma_unmap_sgtable_attrs(link->dev->ib, &pin->table, pin->direction, 0);
	sg_free_table(&pin->table);
	if (pin->pages) {
		uncharge(pin->page_count);
		let_go(pin, pin->direction == DMA_FROM_DEVICE);
	}
	sdp_link_put(link);
	return alive;
}

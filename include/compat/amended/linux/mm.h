/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LINOF_COMPAT_LINUX_MM_H
#define LINOF_COMPAT_LINUX_MM_H

#include_next <linux/mm.h>

#ifndef KERNEL_HAS_VM_FLAGS_SET
#define vm_flags_set(vma, flags)	((vma)->vm_flags |= (flags))
#endif

#ifndef KERNEL_HAS_IOV_ITER_EXTRACT_PAGES
#include <linux/slab.h>
#include <linux/uio.h>

/* The next bytes of a process's memory that follow without a break. @iter is not empty. */
static inline struct iovec compat_user_segment(const struct iov_iter *iter)
{
	const struct iovec *segment = iter->iov;
	size_t used = iter->iov_offset;

	if (iter_is_ubuf(iter))
		return (struct iovec){ iter->ubuf + used, iter->count };
	for (; segment->iov_len == used; used = 0)
		segment++;
	return (struct iovec){ segment->iov_base + used, min(segment->iov_len - used, iter->count) };
}

/* For a process's memory only. The caller frees *@pages, also after a failure. */
static inline ssize_t iov_iter_extract_pages(struct iov_iter *iter, struct page ***pages,
					     size_t most, unsigned int most_pages,
					     unsigned int flags, size_t *offset)
{
	struct iovec segment;
	size_t bytes;
	int count;

	if (!user_backed_iter(iter) || !iov_iter_count(iter) || !most)
		return -EFAULT;
	segment = compat_user_segment(iter);
	bytes = min(segment.iov_len, most);
	*offset = offset_in_page(segment.iov_base);
	count = min_t(size_t, PFN_UP(*offset + bytes), most_pages);
	if (!*pages)
		*pages = kvmalloc_array(count, sizeof(**pages), GFP_KERNEL);
	if (!*pages)
		return -ENOMEM;
	count = pin_user_pages_fast((unsigned long)segment.iov_base - *offset, count,
				    iov_iter_rw(iter) == READ ? FOLL_WRITE : 0, *pages);
	if (count <= 0)
		return count ?: -EFAULT;
	bytes = min(bytes, (size_t)(count * PAGE_SIZE) - *offset);
	iov_iter_advance(iter, bytes);
	return bytes;
}
#endif

#endif

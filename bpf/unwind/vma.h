/*
 * Finds the mapping at an address, in the kernel's own tree of them, at the moment of the sample.
 * So nothing has to follow mmap, exec or fork, and nothing can lag behind them.
 *
 * bpf_find_vma() serves one call per interrupt, and a walk needs several. The maple tree is read
 * without its lock instead, and an answer counts only if the mapping itself agrees with it.
 */
#pragma once

#include "bpf/state.h"

#define MAPLE_MAX_HEIGHT 8

/* A pointer to a node carries the node's type. A node is its parent, pivots, and then slots. */
#define MAPLE_ADDRESS(pointer) ((pointer) & ~0xffULL)
#define MAPLE_TYPE(pointer) ((pointer) >> 3 & 0xf)
#define MAPLE_LEAF 1
#define MAPLE_ARANGE 3
#define MAPLE_PIVOTS 15
#define MAPLE_ARANGE_PIVOTS 9

#define MAPLE_NODE_WORDS 32
#define MAX_VMA_SIZE 256

/* The result of a search in an address space, and the tree node that it ended in. */
struct vma_search {
	__u64 mm;
	__u64 node_first, node_last;
	__u64 first, last; /* the mapping, or the gap, around the address */
	__u64 flags, page_offset, file;
	__u64 node[MAPLE_NODE_WORDS];
	__u8 vma[MAX_VMA_SIZE];
};

enum vma_result {
	VMA_FAILED,
	VMA_GAP,
	VMA_FOUND,
};

INLINE void begin_vma_search(struct vma_search *search, __u64 mm)
{
	search->mm = mm;
	search->node_first = 1;
	search->node_last = 0;
}

/* Narrows first and last to the node's slot that holds the address; returns the slot's word. */
GLOBAL int maple_choose(struct vma_search *search, __u64 address, __u64 pivots)
{
	__u64 slot;

	if (!search)
		return 0;
	search->first = search->node_first;
	search->last = search->node_last;
	for (slot = 0; slot < MAPLE_PIVOTS && slot < pivots; slot++) {
		__u64 pivot = search->node[1 + slot];

		if (!pivot && slot)
			break;
		if (address <= pivot) {
			search->last = pivot;
			break;
		}
		search->first = pivot + 1;
	}
	return (int)(1 + pivots + slot);
}

INLINE __u64 maple_slot(struct vma_search *search, __u64 address, __u64 pivots)
{
	return search->node[(__u32)maple_choose(search, address, pivots) % MAPLE_NODE_WORDS];
}

/* Loads the leaf that covers the address. */
INLINE bool maple_descend(struct vma_search *search, __u64 address)
{
	struct mm_struct *mm = (struct mm_struct *)search->mm;
	__u64 node = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);

	search->node_first = 0;
	search->node_last = ~0ULL;
	for (int height = 0; height < MAPLE_MAX_HEIGHT; height++) {
		if (bpf_probe_read_kernel(search->node, sizeof(search->node),
					  (void *)MAPLE_ADDRESS(node)))
			break;
		if (MAPLE_TYPE(node) == MAPLE_LEAF)
			return true;
		node = maple_slot(search, address,
				  MAPLE_TYPE(node) == MAPLE_ARANGE ? MAPLE_ARANGE_PIVOTS
								   : MAPLE_PIVOTS);
		search->node_first = search->first;
		search->node_last = search->last;
	}
	begin_vma_search(search, search->mm);
	return false;
}

/* Fills in the search's result; returns an enum vma_result. */
GLOBAL int find_vma(struct vma_search *search, __u64 address)
{
	if (!search)
		return VMA_FAILED;
	if ((address < search->node_first || address > search->node_last) &&
	    !maple_descend(search, address))
		return VMA_FAILED;

	__u64 found = maple_slot(search, address, MAPLE_PIVOTS);
	struct vm_area_struct *vma = (void *)search->vma;
	__u32 size = bpf_core_type_size(struct vm_area_struct);

	if (!found)
		return VMA_GAP;
	if (bpf_probe_read_kernel(vma, size < MAX_VMA_SIZE ? size : MAX_VMA_SIZE, (void *)found) ||
	    (__u64)vma->vm_mm != search->mm || address < vma->vm_start || address >= vma->vm_end) {
		begin_vma_search(search, search->mm);
		return VMA_FAILED;
	}
	search->first = vma->vm_start;
	search->last = vma->vm_end - 1;
	search->flags = vma->vm_flags;
	search->page_offset = vma->vm_pgoff;
	search->file = (__u64)vma->vm_file;
	return VMA_FOUND;
}

/* The same, with a second try in case another thread was changing the tree. */
INLINE bool find_mapped(struct vma_search *search, __u64 address)
{
	if (find_vma(search, address) == VMA_FOUND)
		return true;
	begin_vma_search(search, search->mm);
	return find_vma(search, address) == VMA_FOUND;
}

/*
 * Whose code a mapping holds. Large programs copy their text to huge pages, and map those in its
 * place: such a mapping is known by what is left of the file around it.
 */
#pragma once

#include "bpf/unwind/files.h"

#define VM_READ 0x1
#define TMPFS_MAGIC 0x01021994
#define HUGETLBFS_MAGIC 0x958458f6

/* Linkers pad a segment to a page, and the largest that they allow for is this. */
#define MAX_SEGMENT_PADDING (2 << 20)

struct inode___links {
	unsigned int i_nlink;
} __attribute__((preserve_access_index));

struct mm_struct___program {
	unsigned long end_code, start_data;
	struct file *exe_file;
} __attribute__((preserve_access_index));

INLINE struct inode *mapped_inode(const struct vma_search *search)
{
	struct file *file = (struct file *)search->file;

	return BPF_CORE_READ(file, f_inode);
}

/* Whether the mapping is only memory: anonymous, huge pages, or a memfd. */
GLOBAL int may_be_copy(const struct vma_search *search)
{
	if (!search || !search->file)
		return true;

	struct inode *inode = mapped_inode(search);
	__u32 magic = BPF_CORE_READ(inode, i_sb, s_magic);

	return magic == HUGETLBFS_MAGIC ||
	       (magic == TMPFS_MAGIC && !BPF_CORE_READ((struct inode___links *)inode, i_nlink));
}

/* Sets the search on the mapping at an address; its inode if a loader may have made it, or 0. */
INLINE __u64 find_loaded(struct vma_search *search, __u64 address)
{
	if (!find_mapped(search, address) || !search->file || search->flags & VM_SHARED)
		return 0;
	return (__u64)mapped_inode(search);
}

/* Whether the mapping at an address is one of the program's file, other than `own_inode`'s. */
INLINE bool find_program(struct vma_search *search, __u64 address, __u64 own_inode)
{
	struct inode *inode = (struct inode *)find_loaded(search, address);
	struct mm_struct___program *mm = (void *)search->mm;

	/* On overlayfs, exe_file does not have the inode that gets mapped. */
	return inode && (__u64)inode != own_inode &&
	       BPF_CORE_READ(inode, i_size) == BPF_CORE_READ(mm, exe_file, f_inode, i_size);
}

/*
 * These two set the offset for the frames of a mapping that lies in the place of a file's text,
 * and leave the search on that file. The kernel remembers where it has put a program's text.
 */
INLINE bool find_in_program(struct vma_search *search, struct mapping *copy, __u64 own_inode)
{
	struct mm_struct___program *mm = (void *)search->mm;
	__u64 text = BPF_CORE_READ((struct mm_struct *)mm, start_code) >> page_shift << page_shift;

	if (copy->end <= text || copy->start >= BPF_CORE_READ(mm, end_code) ||
	    (copy->end - copy->start) >> 32 || (copy->end - text) >> 32 ||
	    (!find_program(search, BPF_CORE_READ(mm, start_data), own_inode) &&
	     !find_program(search, text - 1, own_inode)))
		return false;
	copy->first_frame = MOVED_TEXT + copy->start - text;
	return true;
}

/* A library's is a hole in its mappings, of the size that is missing from the file there. */
INLINE bool find_in_library(struct vma_search *search, struct mapping *copy, __u64 own_inode)
{
	__u64 inode = find_loaded(search, copy->start - 1);
	__u64 offset = (search->page_offset << page_shift) + (copy->start - search->first);
	__u64 flags_below = search->flags;

	if (!inode || inode == own_inode || find_loaded(search, copy->end) != inode)
		return false;

	__u64 end = offset + (copy->end - copy->start);
	__u64 padding = end - (search->page_offset << page_shift);

	if (IS_MOVED_TEXT(end) || !search->page_offset || padding > MAX_SEGMENT_PADDING)
		return false;
	if (search->flags & VM_EXEC && padding > (flags_below & VM_EXEC ? 0 : offset))
		return false;
	/* What the loader leaves unreadable between segments says nothing of their offsets. */
	if (flags_below & VM_EXEC)
		copy->first_frame = offset;
	else if (search->flags & VM_EXEC || (!padding && search->flags & VM_READ))
		copy->first_frame = offset - padding;
	else
		copy->first_frame = MOVED_TEXT;
	return true;
}

/* Takes the checksum of the first spot within `found`, which is moved text, if there is one. */
GLOBAL int take_spot(struct unwinder *unwinder)
{
	if (!unwinder || unwinder->task != bpf_get_current_task())
		return 0;

	struct mapping *mapping = &unwinder->found.mapping;
	__u64 offset = frame_offset(mapping->first_frame), number = 0, word;
	const struct unwind_table *table = &unwinder->found.file.table;
	__u64 distance = offset - (IS_MOVED_TEXT(offset) ? MOVED_TEXT : table->text_offset);

	if (!IS_MOVED_TEXT(offset) && !table->pages)
		return 0;

		/* Without a branch, for the verifier. The spot at distance 0 is left out. */
#pragma unroll
	for (__u64 step = 128; step; step /= 2) {
		__u64 difference = spot_distance(number + step) - distance;

		OPAQUE(difference);
		number += step * (difference >> 63);
	}

	__u64 address = mapping->start + spot_distance(++number) - distance;

	if (address - mapping->start < mapping->end - mapping->start &&
	    !bpf_probe_read_user(&word, sizeof(word), (void *)address)) {
		mapping->spot = number;
		mapping->checksum = spot_checksum(word);
	}
	return 0;
}

/* Whether the spot of `found` differs from its file's. */
GLOBAL int is_other_code(const struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	const struct code *code = &unwinder->found;
	__u32 arena_number = code->file.table.arena, spot = code->mapping.spot;
	__u32 number = spot_cell(&code->file.table, spot);

	if (!code->mapping.checksum || spot >= code->file.table.spots)
		return false;

	void *arena = bpf_map_lookup_elem(&arenas, &arena_number);
	const union unwind_cell *cell = arena ? bpf_map_lookup_elem(arena, &number) : NULL;

	OPAQUE(spot);

	__u32 checksum = cell ? cell->words[spot % CELL_WORDS] : 0;

	return checksum && checksum != code->mapping.checksum;
}

enum code_origin {
	ORIGIN_FILE,
	ORIGIN_GENERATED,
	ORIGIN_MOVED,
};

/*
 * Begins `found` for the mapping that the search found, with only an offset for its first frame,
 * and leaves the search on the file that the code is from. Returns an enum code_origin.
 */
GLOBAL int locate_code(struct unwinder *unwinder)
{
	if (!unwinder)
		return ORIGIN_GENERATED;

	struct vma_search *search = &unwinder->search;
	struct mapping *mapping = &unwinder->found.mapping;
	struct mm_struct *mm = (struct mm_struct *)search->mm;
	__u64 file = search->file, offset = file ? search->page_offset << page_shift : 0;
	/* No loader maps code shared. A JIT compiler does, to write it elsewhere. */
	bool is_generated = file ? search->flags & VM_SHARED ||
					    IS_MOVED_TEXT(offset + search->last - search->first)
				 : (__u64)BPF_CORE_READ(mm, context.vdso) != search->first ||
					    arch_is_foreign(&unwinder->saved);

	*mapping = (struct mapping){ search->first, search->last + 1, offset, 0, 0 };
	unwinder->found.page_offset = NOT_IN_PLACE;
	if (!may_be_copy(search)) {
		if (is_generated)
			return ORIGIN_GENERATED;
		unwinder->found.page_offset = search->page_offset;
		return ORIGIN_FILE;
	}

	__u64 inode = file ? (__u64)mapped_inode(search) : 0;

	if (find_in_program(search, mapping, inode) || find_in_library(search, mapping, inode))
		return ORIGIN_MOVED;
	search->file = file;
	search->first = mapping->start;
	search->last = mapping->end - 1;
	return is_generated ? ORIGIN_GENERATED : ORIGIN_FILE;
}

/*
 * Describes in `found` the executable mapping that the search found; 0 or an enum walk_end. Its
 * parts are called one after another, since calls may nest no deeper and take no more stack.
 */
INLINE int identify_code(struct unwinder *unwinder)
{
	int origin = locate_code(unwinder);
	int end = describe_code(unwinder, origin == ORIGIN_GENERATED, true);

	if (end == FILE_ANNOUNCED) {
		add_file(unwinder->lane);
		end = describe_code(unwinder, false, false);
	}
	if (origin != ORIGIN_MOVED)
		return end;
	take_spot(unwinder);
	if (!end && is_other_code(unwinder))
		describe_code(unwinder, true, false);
	unwinder->search.first = unwinder->found.mapping.start;
	unwinder->search.last = unwinder->found.mapping.end - 1;
	return end;
}

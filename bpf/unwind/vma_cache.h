/*
 * Each CPU remembers the executable mappings that its walks have met. The kernel counts the changes
 * to an address space since Linux 6.4. After a change, or before that version in each walk, the
 * mapping of a file is compared with the kernel's tree again, and any other is forgotten.
 */
#pragma once

#include "bpf/runtimes/programs.h"
#include "bpf/unwind/moved_text.h"
#include "bpf/stacks.h"

#define VMA_CACHE_BITS 4
#define CACHED_MAPPINGS 16

struct mapped_file {
	__u64 inode, ctime_ns, page_offset; /* as in struct code */
	struct file_state state;
};

#define RECENT_RULE_BITS 7

/* An entry of the rule cache that the process has needed lately. It too never goes stale. */
struct recent_rule {
	__u64 frame, rule;
};

struct vma_cache {
	struct recent_rule rules[1 << RECENT_RULE_BITS];
	__u64 program;	 /* a hash of whose mappings they are, and of the files' states */
	__u32 changes;	 /* the kernel's count */
	__u32 confirmed; /* a bit for each mapping that has been seen since the last change */
	__u32 count;	 /* of the mappings ever added; a new one takes the place of the oldest */
	struct mapping mappings[CACHED_MAPPINGS];
	struct mapped_file files[CACHED_MAPPINGS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1 << VMA_CACHE_BITS);
	__type(key, __u32);
	__type(value, struct vma_cache);
} vma_caches SEC(".maps");

/* It is a number in some kernels, and in others a structure that starts with one. */
struct mm_struct___counted {
	int mm_lock_seq;
} __attribute__((preserve_access_index));

typedef struct seqcount {
	unsigned int sequence;
} __attribute__((preserve_access_index)) seqcount_t;

struct mm_struct___seqcount {
	seqcount_t mm_lock_seq;
} __attribute__((preserve_access_index));

/* The count goes up when a writer lets go of the mappings, and no code runs from a new one before.
 */
INLINE __u32 mapping_changes(struct task_struct *task, const struct vma_cache *cache)
{
	struct mm_struct___counted *counted = (void *)task->mm;
	struct mm_struct___seqcount *newer = (void *)counted;

	if (bpf_core_field_exists(newer->mm_lock_seq.sequence))
		return newer->mm_lock_seq.sequence;
	return bpf_core_field_exists(counted->mm_lock_seq) ? counted->mm_lock_seq
							   : cache->changes + 1;
}

INLINE __u32 vma_cache_slot(struct task_struct *task)
{
	return hash_more(0, task->tgid) >> (64 - VMA_CACHE_BITS);
}

/* Empties a cache that is about another program, and doubts one whose mappings have changed. */
INLINE void validate_vma_cache(struct vma_cache *cache, struct task_struct *task)
{
	__u64 program = hash_more(hash_more(hash_more(hash_seed, task->self_exec_id),
					    (__u64)task->tgid << 32 | files_changed),
				  task->group_leader->start_time);
	__u32 changes = mapping_changes(task, cache);

	if (cache->program != program)
		cache->count = 0;
	if (cache->changes != changes)
		cache->confirmed = 0;
	cache->program = program;
	cache->changes = changes;
}

/* What this CPU knows of the current task's mappings. */
INLINE struct vma_cache *own_vma_cache(struct task_struct *task)
{
	__u32 slot = vma_cache_slot(task);
	struct vma_cache *cache = bpf_map_lookup_elem(&vma_caches, &slot);

	if (!cache || !task->mm)
		return NULL;
	validate_vma_cache(cache, task);
	return cache;
}

INLINE struct mapped_file *entered_file(struct unwinder *unwinder, struct vma_cache *cache)
{
	__u64 entry = unwinder->entry;

	OPAQUE(entry);
	return &cache->files[entry % CACHED_MAPPINGS];
}

/* PHP's compiler runs with its shared buffer not executable, though code there has called it. */
INLINE bool may_hold_code(struct unwinder *unwinder)
{
	return unwinder->search.flags & VM_EXEC ||
	       (unwinder->search.flags & VM_SHARED &&
		(unwinder->runtime.generator || recall_generator(unwinder)) &&
		unwinder->runtime.generator == RUNTIME_PHP);
}

/* Looks a mapping up in the kernel's tree, and enters it; 0 or an enum walk_end. */
GLOBAL int enter_new_mapping(struct unwinder *unwinder, struct vma_cache *cache, __u64 address)
{
	if (!unwinder || !cache)
		return WALK_BAD_ADDRESS;
	if (!find_mapped(&unwinder->search, address) || !may_hold_code(unwinder))
		return unwinder->state.chained ? WALK_NO_RULE : WALK_BAD_ADDRESS;

	const struct code *code = &unwinder->found;
	int end = identify_code(unwinder);

	if (end)
		return end;

	__u32 entry = cache->count++ % CACHED_MAPPINGS;

	cache->mappings[entry] = unwinder->mapping = code->mapping;
	cache->files[entry].inode = code->inode;
	cache->files[entry].ctime_ns = code->ctime_ns;
	cache->files[entry].page_offset = code->page_offset;
	cache->files[entry].state = code->file;
	cache->confirmed |= 1U << entry;
	unwinder->entry = entry;
	unwinder->entered |= 1U << entry;
	return 0;
}

/* Whether the kernel's tree still has the file mapped as it was. */
INLINE bool is_still_mapped(struct vma_search *search, const struct mapping *mapping,
			    const struct mapped_file *file)
{
	return file->page_offset != NOT_IN_PLACE && find_vma(search, mapping->start) == VMA_FOUND &&
	       search->first == mapping->start && search->last + 1 == mapping->end &&
	       (search->flags & (VM_EXEC | VM_SHARED)) == VM_EXEC &&
	       search->page_offset == file->page_offset &&
	       (__u64)mapped_inode(search) == file->inode;
}

/* Enters the remembered mapping with this address; false if there is none. */
GLOBAL int enter_known_mapping(struct unwinder *unwinder, struct vma_cache *cache, __u64 address)
{
	if (!unwinder || !cache)
		return false;

	__u64 count = cache->count < CACHED_MAPPINGS ? cache->count : CACHED_MAPPINGS, entry = 0;

	while (entry < CACHED_MAPPINGS && entry < count &&
	       address - cache->mappings[entry].start >=
		       cache->mappings[entry].end - cache->mappings[entry].start)
		entry++;
	OPAQUE(entry);
	if (entry >= CACHED_MAPPINGS || entry >= count)
		return false;

	struct mapping *mapping = &cache->mappings[entry];
	const struct mapped_file *file = &cache->files[entry];

	if (!(unwinder->entered >> entry & 1)) {
		/* A library can be written to while it is mapped. */
		if ((!(cache->confirmed >> entry & 1) &&
		     !is_still_mapped(&unwinder->search, mapping, file)) ||
		    (file->ctime_ns && read_ctime((struct inode *)file->inode) != file->ctime_ns)) {
			mapping->end = mapping->start;
			return false;
		}
		cache->confirmed |= 1U << entry;
		notice_mapping(unwinder, mapping, &file->state);
		unwinder->entered |= 1U << entry;
	}
	unwinder->mapping = *mapping;
	unwinder->entry = entry;
	return true;
}

/* Makes the mapping with the code at an address the unwinder's; 0 or an enum walk_end. */
INLINE int enter_mapping(struct unwinder *unwinder, struct vma_cache *cache, __u64 address)
{
	if ((address >= unwinder->mapping.start && address < unwinder->mapping.end) ||
	    enter_known_mapping(unwinder, cache, address))
		return 0;
	return enter_new_mapping(unwinder, cache, address);
}

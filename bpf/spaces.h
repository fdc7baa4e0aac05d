/*
 * Each CPU remembers the executable mappings that its walks have met, for as long as nothing can
 * have changed them. The kernel counts the changes to an address space since Linux 6.4; before
 * that, a mapping is remembered for one walk.
 */
#pragma once

#include "bpf/moved_text.h"
#include "bpf/stacks.h"

#define SPACE_BITS 4
#define SPACE_MAPPINGS 16

struct mapped_file {
	__u64 inode, ctime_ns; /* both 0 without a file */
	struct file_state state;
};

struct space {
	__u64 version;
	__u32 count; /* of the mappings ever added; a new one takes the place of the oldest */
	struct mapping mappings[SPACE_MAPPINGS];
	struct mapped_file files[SPACE_MAPPINGS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1 << SPACE_BITS);
	__type(key, __u32);
	__type(value, struct space);
} spaces SEC(".maps");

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

/*
 * The count goes up when a writer lets go of the mappings, and no code runs from a new one before
 * that. Each address space has a count of its own, so the version also says whose it is.
 */
INLINE __u64 space_version(struct task_struct *task, const struct space *space)
{
	struct mm_struct___counted *counted = (void *)task->mm;
	struct mm_struct___seqcount *newer = (void *)counted;
	__u64 changes;

	if (bpf_core_field_exists(newer->mm_lock_seq.sequence))
		changes = newer->mm_lock_seq.sequence;
	else if (bpf_core_field_exists(counted->mm_lock_seq))
		changes = (__u32)counted->mm_lock_seq;
	else
		return space->version + 1;
	return hash_more(hash_more(hash_more(hash_seed + task->self_exec_id, task->tgid),
				   task->group_leader->start_time),
			 changes << 32 | files_changed);
}

/* What this CPU knows of the current task's mappings. */
INLINE struct space *own_space(struct task_struct *task)
{
	__u32 slot = hash_more(0, task->tgid) >> (64 - SPACE_BITS);
	struct space *space = bpf_map_lookup_elem(&spaces, &slot);

	if (!space || !task->mm)
		return NULL;

	__u64 version = space_version(task, space);

	if (space->version != version)
		space->count = 0;
	space->version = version;
	return space;
}

INLINE struct mapped_file *entered_file(struct unwinder *unwinder, struct space *space)
{
	__u64 entry = unwinder->entry;

	OPAQUE(entry);
	return &space->files[entry % SPACE_MAPPINGS];
}

/* Looks a mapping up in the kernel's tree, and enters it; 0 or an enum walk_end. */
GLOBAL int enter_new_mapping(struct unwinder *unwinder, struct space *space, __u64 address)
{
	if (!unwinder || !space)
		return WALK_BAD_ADDRESS;
	if (!find_mapped(&unwinder->search, address) || !(unwinder->search.flags & VM_EXEC))
		return unwinder->state.chained ? WALK_NO_RULE : WALK_BAD_ADDRESS;

	const struct code *code = &unwinder->found;
	int end = identify_code(unwinder);

	if (end)
		return end;

	__u32 entry = space->count++ % SPACE_MAPPINGS;

	space->mappings[entry] = unwinder->mapping = code->mapping;
	space->files[entry].inode = code->inode;
	space->files[entry].ctime_ns = code->ctime_ns;
	space->files[entry].state = code->file;
	unwinder->entry = entry;
	unwinder->entered |= 1U << entry;
	return 0;
}

/* Enters the remembered mapping with this address; false if there is none. */
GLOBAL int enter_known_mapping(struct unwinder *unwinder, struct space *space, __u64 address)
{
	if (!unwinder || !space)
		return false;

	__u64 count = space->count < SPACE_MAPPINGS ? space->count : SPACE_MAPPINGS, entry = 0;

	while (entry < SPACE_MAPPINGS && entry < count &&
	       address - space->mappings[entry].start >=
		       space->mappings[entry].end - space->mappings[entry].start)
		entry++;
	OPAQUE(entry);
	if (entry >= SPACE_MAPPINGS || entry >= count)
		return false;

	struct mapping *mapping = &space->mappings[entry];
	const struct mapped_file *file = &space->files[entry];

	if (!(unwinder->entered >> entry & 1)) {
		/* A library can be written to while it is mapped. */
		if (file->inode && read_ctime((struct inode *)file->inode) != file->ctime_ns) {
			mapping->end = mapping->start;
			return false;
		}
		notice_mapping(unwinder, mapping, &file->state);
		unwinder->entered |= 1U << entry;
	}
	unwinder->mapping = *mapping;
	unwinder->entry = entry;
	return true;
}

/* Makes the mapping with the code at an address the unwinder's; 0 or an enum walk_end. */
INLINE int enter_mapping(struct unwinder *unwinder, struct space *space, __u64 address)
{
	if ((address >= unwinder->mapping.start && address < unwinder->mapping.end) ||
	    enter_known_mapping(unwinder, space, address))
		return 0;
	return enter_new_mapping(unwinder, space, address);
}

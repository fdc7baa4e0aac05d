/* Gives the daemon a JVM's tables, and takes the layout that it has found in them. */
#pragma once

#include "bpf/runtimes/hotspot/code.h"

/* The entries of the three tables, which have been like this in every version. */
#define FIELD_ENTRY_SIZE 48
#define FIELD_ENTRY_NAME 8
#define FIELD_ENTRY_IS_STATIC 24
#define FIELD_ENTRY_OFFSET 32
#define FIELD_ENTRY_ADDRESS 40
#define TYPE_ENTRY_SIZE 40
#define TYPE_ENTRY_VALUE 32
#define CONSTANT_ENTRY_SIZE 16
#define CONSTANT_ENTRY_VALUE 8

struct table_reader {
	struct unwinder *unwinder;
	struct task_struct *task;
	const struct known_jvm *known;
	struct hotspot_request *request;
};

/* The tables, their names and the flags all lie within the library. */
INLINE bool read_library(const struct table_reader *reader, void *to, __u64 size, __u64 address)
{
	return address - reader->known->addresses[HOTSPOT_LIBRARY] < reader->known->library_size &&
	       read_memory(reader->unwinder, reader->task, true, to, size, address);
}

static long read_entry_loop(__u32 index, struct table_reader *reader)
{
	struct hotspot_request *request = reader->request;
	struct unwinder *unwinder = reader->unwinder;
	__u64 table = request->part, number = index;
	__u64 size = table == HOTSPOT_FIELDS	  ? FIELD_ENTRY_SIZE
		     : table == HOTSPOT_TYPES	  ? TYPE_ENTRY_SIZE
		     : table == HOTSPOT_CONSTANTS ? CONSTANT_ENTRY_SIZE
						  : request->flags.size;

	OPAQUE(number);
	if (number >= HOTSPOT_ENTRIES ||
	    !read_library(reader, unwinder->runtime.replay.object, FIELD_ENTRY_SIZE,
			  WALK_OF(unwinder)->at.candidates + (request->number + number) * size))
		return 1;

	struct hotspot_entry *entry = &request->entries[number];
	__u64 name = member(unwinder, table == HOTSPOT_FIELDS  ? FIELD_ENTRY_NAME
				      : table == HOTSPOT_FLAGS ? request->flags.name
							       : 0);

	if (!read_library(reader, entry->name, sizeof(entry->name), name))
		return 1;
	entry->type[0] = '\0';
	entry->value = 0;
	if (table == HOTSPOT_FIELDS) {
		entry->value = member(unwinder, (__u32)member(unwinder, FIELD_ENTRY_IS_STATIC)
							? FIELD_ENTRY_ADDRESS
							: FIELD_ENTRY_OFFSET);
		read_library(reader, entry->type, sizeof(entry->type), member(unwinder, 0));
	} else if (table == HOTSPOT_FLAGS) {
		read_library(reader, &entry->value, 1, member(unwinder, request->flags.address));
	} else {
		entry->value = (__s32)member(
			unwinder, table == HOTSPOT_TYPES ? TYPE_ENTRY_VALUE : CONSTANT_ENTRY_VALUE);
	}
	request->result = (int)number + 1;
	return 0;
}

INLINE int answer_table(READER, const struct known_jvm *known, struct hotspot_request *request)
{
	struct table_reader reader = { unwinder, task, known, request };
	__u64 table = request->part;

	(void)foreign;
	OPAQUE(table);
	if (!read_library(&reader, &WALK_OF(unwinder)->at.candidates, sizeof(__u64),
			  table < HOTSPOT_FLAGS ? known->addresses[table]
						: request->flags.variable))
		return -EFAULT;
	request->result = 0;
	bpf_loop(HOTSPOT_ENTRIES, read_entry_loop, &reader, 0);
	return request->result;
}

INLINE void read_code_heaps(READER, struct jvm *vm, __u64 variable)
{
	const struct hotspot_layout *layout = &vm->layout;
	__u64 list = read_word(SAME_READER, variable), items = variable;
	__u32 count = 1;

	if (!(layout->traits & HOTSPOT_ONE_CODE_HEAP)) {
		count = read_word(SAME_READER, list);
		items = read_word(SAME_READER, list + layout->heaps_items);
	}
	for (__u32 i = 0; i < MAX_CODE_HEAPS && i < count; i++) {
		__u64 heap = read_word(SAME_READER, items + i * sizeof(__u64));

		vm->heaps[i].start = read_word(SAME_READER, heap + layout->heap_start);
		vm->heaps[i].size =
			read_word(SAME_READER, heap + layout->heap_end) - vm->heaps[i].start;
		vm->heaps[i].map = read_word(SAME_READER, heap + layout->heap_map);
		vm->heaps[i].state = heap + layout->heap_shift;
		vm->segment_shift = read_word(SAME_READER, vm->heaps[i].state);
	}
}

/* Until the JVM has started a second thread, these variables may yet change. */
INLINE int set_up_jvm(READER, struct known_jvm *known, const struct hotspot_setup *setup)
{
	const struct hotspot_variables *variables = &setup->variables;
	struct jvm *vm = &known->vm;

	bpf_probe_read_kernel(&vm->layout, sizeof(vm->layout), &setup->layout);
	if (setup->status != HOTSPOT_UNKNOWN) {
		__u64 queue = read_word(SAME_READER, variables->interpreter);

		if ((__u32)read_word(SAME_READER, variables->thread_count) < 2)
			return -EAGAIN;
		read_code_heaps(SAME_READER, vm, variables->heaps);
		vm->interpreter = read_word(SAME_READER, queue + vm->layout.queue_start);
		vm->interpreter_size = (__u32)read_word(SAME_READER, queue + vm->layout.queue_size);
		vm->call_stub_return = read_word(SAME_READER, variables->call_stub_return);
		vm->oop_base = read_word(SAME_READER, variables->oop_base);
		vm->oop_shift = read_word(SAME_READER, variables->oop_shift);
		vm->class_base = read_word(SAME_READER, variables->class_base);
		vm->class_shift = read_word(SAME_READER, variables->class_shift);
		vm->string_class = read_word(SAME_READER, variables->string_class);
		vm->class_class = read_word(SAME_READER, variables->class_class);
		vm->mirrored_class = read_word(SAME_READER, variables->mirrored_class);
		vm->collections = variables->java_heap
					  ? read_word(SAME_READER, variables->java_heap) +
						    vm->layout.heap_collections
					  : 0;
		vm->threads = variables->threads;
		vm->classes = variables->classes;
	}
	__sync_lock_test_and_set(&known->status, setup->status);
	return 0;
}

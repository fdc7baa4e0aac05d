/*
 * Answers the daemon's questions about a JVM: an iterator over one process, which may sleep, as
 * reading its memory does. It stays on one thread, so each read() of the iterator is one request.
 */
#pragma once

#include "bpf/runtimes/hotspot/setup.h"
#include "bpf/runtimes/hotspot/threads.h"
#include "bpf/wall/foreign_stack.h"

#define FOREIGN unwinder, task, true

/* Of a class's fields before JDK 21, in an array of 16-bit numbers. */
#define FIELD_SIZE 12
#define ARRAY_ITEMS 4

/* Reads no more than `room` bytes. Returns how many, or -1. */
INLINE long read_up_to(READER, void *to, __u64 room, __u64 size, __u64 address)
{
	size = size < room ? size : room;
	OPAQUE(size);
	return size <= room && read_memory(SAME_READER, to, size, address) ? (long)size : -1;
}

static __attribute__((noinline)) bool read_symbol(struct unwinder *unwinder,
						  struct task_struct *task,
						  struct hotspot_text *text, __u64 symbol)
{
	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	__u16 length = read_word(FOREIGN, symbol + layout->symbol_length);
	long size = read_up_to(FOREIGN, text->bytes, sizeof(text->bytes), length,
			       symbol + layout->symbol_text);

	text->size = size > 0 ? size : 0;
	return size > 0;
}

INLINE __u64 symbol_in_pool(READER, __u64 pool, __u16 index)
{
	return read_word(SAME_READER,
			 pool + LAYOUT_OF(unwinder)->pool_size + index * sizeof(__u64)) &
	       ~1ULL;
}

INLINE int answer_about_class(READER, struct hotspot_request *request)
{
	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	struct hotspot_class *answer = &request->class;
	__u64 class =
		read_word(SAME_READER, WALK_OF(unwinder)->vm.classes +
					       request->part % HOTSPOT_MAX_CLASSES * sizeof(__u64));
	__u64 name = read_word(SAME_READER, class + layout->class_name);

	if (request->question == HOTSPOT_ASK_SYMBOL)
		name = symbol_in_pool(SAME_READER,
				      read_word(SAME_READER, class + layout->class_pool),
				      request->number);
	if (!read_symbol(unwinder, task, &answer->name, name))
		return -ENOENT;
	if (request->question == HOTSPOT_ASK_SYMBOL)
		return 0;

	__u64 fields = read_word(SAME_READER, class + layout->class_fields);

	answer->instance_size = read_word(SAME_READER, class + layout->class_shape) & 0xfff8;
	answer->field_count =
		layout->class_field_count
			? (__u16)read_word(SAME_READER, class + layout->class_field_count)
			: 0;
	answer->fields_size =
		read_up_to(SAME_READER, answer->fields, sizeof(answer->fields),
			   layout->class_field_count ? answer->field_count * FIELD_SIZE
						     : (__u32)read_word(SAME_READER, fields),
			   fields + ARRAY_ITEMS);
	return 0;
}

/* Reads the header of the walk's `identity`, and sets `searched` if that nmethod is still there. */
GLOBAL int confirm_nmethod(struct unwinder *unwinder)
{
	if (!unwinder)
		return true;

	struct hotspot_walk *walk = WALK_OF(unwinder);
	const struct hotspot_layout *layout = &walk->vm.layout;
	__u64 start = walk->at.owner;

	walk->at.searched = locate_blob(unwinder, start) == start &&
			    (__u8)peek(unwinder, start - layout->block_size + layout->block_used) &&
			    read_code_blob(unwinder, start) && blob_is_nmethod(unwinder) &&
			    member(unwinder, layout->nmethod_method) &&
			    (__u32)member(unwinder, layout->nmethod_id) == walk->at.object;
	return true;
}
DEFINE_STEPS(confirm_nmethod, hotspot)

INLINE bool is_nmethod_there(READER, const struct hotspot_request *request)
{
	struct hotspot_progress *at = &WALK_OF(unwinder)->at;

	at->owner = request->code.address;
	at->object = request->code.check;
	TAKE_STEPS(confirm_nmethod, 1);
	return at->searched;
}

INLINE int answer_with_bytes(READER, struct hotspot_request *request)
{
	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);
	bool wants_pcs = request->question == HOTSPOT_ASK_PCS;
	__u64 start = place_in_blob(unwinder, wants_pcs ? &layout->pcs : &layout->scopes);
	__u64 end = place_in_blob(unwinder, wants_pcs ? &layout->pcs_end : &layout->scopes_end);

	if (request->question == HOTSPOT_ASK_CODE) {
		start = place_in_blob(unwinder, &layout->code);
		end = stubs_of_nmethod(unwinder);
	}

	__u64 left = end - start - request->number;

	if (left >> 31 || (left && read_up_to(SAME_READER, request->bytes, sizeof(request->bytes),
					      left, end - left) < 0))
		return -EFAULT;
	return (int)left;
}

GLOBAL int confirm_method(struct unwinder *unwinder)
{
	if (unwinder)
		WALK_OF(unwinder)->at.searched = read_method(unwinder, WALK_OF(unwinder)->at.owner);
	return true;
}
DEFINE_STEPS(confirm_method, hotspot)

INLINE __u64 method_asked_for(READER, const struct hotspot_request *request)
{
	const struct hotspot_layout *layout = LAYOUT_OF(unwinder);

	if (request->question == HOTSPOT_ASK_METHOD)
		return request->code.address;
	if (!request->number)
		return member(unwinder, layout->nmethod_method);
	return read_word(SAME_READER, place_in_blob(unwinder, &layout->metadata) +
					      (__u16)(request->number - 1) * sizeof(__u64));
}

INLINE int answer_about_method(READER, struct hotspot_request *request)
{
	struct hotspot_walk *walk = WALK_OF(unwinder);
	const struct hotspot_layout *layout = &walk->vm.layout;
	const struct java_method *method = &walk->method;
	struct hotspot_method *answer = &request->method;

	walk->at.owner = method_asked_for(SAME_READER, request);
	TAKE_STEPS(confirm_method, 1);
	if (!walk->at.searched ||
	    (request->question == HOTSPOT_ASK_METHOD &&
	     walk->identity.check != request->code.check) ||
	    !read_symbol(unwinder, task, &answer->class, method->class_name) ||
	    !read_symbol(unwinder, task, &answer->name, method->name))
		return -ESTALE;

	__u16 source =
		read_word(SAME_READER, layout->pool_source ? method->pool + layout->pool_source
							   : method->class + layout->class_source);

	answer->identity = walk->identity;
	read_symbol(unwinder, task, &answer->source,
		    source ? symbol_in_pool(SAME_READER, method->pool, source) : 0);
	answer->lines_size = read_up_to(SAME_READER, answer->lines, sizeof(answer->lines),
					method->lines_size, method->code + method->code_size);
	return 0;
}

/* The nmethod is confirmed again afterwards: while it is there, so are its classes. */
INLINE int answer_about_code(READER, struct hotspot_request *request)
{
	bool is_compiled = request->question != HOTSPOT_ASK_METHOD;

	if (is_compiled && !is_nmethod_there(SAME_READER, request))
		return -ESTALE;

	int result = request->question < HOTSPOT_ASK_INLINED
			     ? answer_with_bytes(SAME_READER, request)
			     : answer_about_method(SAME_READER, request);

	return is_compiled && !is_nmethod_there(SAME_READER, request) ? -ESTALE : result;
}

INLINE void send_thread_name(READER)
{
	struct task_id *id = &unwinder->event.sample.task;
	struct thread_name_event *event = (struct thread_name_event *)unwinder->runtime.blob.bytes;

	name_task(task, id);
	if (!begin_walk(unwinder, task))
		return;
	find_java_thread(SAME_READER);

	__u64 key = java_thread_name(SAME_READER);

	event->type = EVENT_THREAD_NAME;
	event->runtime = RUNTIME_HOTSPOT;
	event->key = key;
	event->task = *id;
	if (key)
		send_event(event, sizeof(*event), false);
}

/* The lane of the request about a process, less the first; or JVM_READER_LANES. */
GLOBAL int find_request(__u32 pid, __u64 start_ns)
{
	int lane = 0;

	while (lane < JVM_READER_LANES &&
	       (hotspot_requests[lane].pid != pid || hotspot_requests[lane].start_ns != start_ns))
		lane++;
	return lane;
}

SEC("iter.s/task")
int read_jvm(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;
	struct task_id id;

	if (!task || !task->mm || !identify_task(task, &id))
		return 0;

	__u64 number = find_request(id.pid, id.process_start_ns);

	OPAQUE(number);
	if (number >= JVM_READER_LANES)
		return 0;

	struct hotspot_request *request = &hotspot_requests[number];
	struct unwinder *unwinder = unwinder_scratch(LANES + number);

	if (!unwinder)
		return 0;
	unwinder->lane = LANES + number;
	unwinder->task = (__u64)task;

	struct known_jvm *known = find_jvm(unwinder);
	__u32 question = request->question;

	if (!known)
		return 0;
	bpf_probe_read_kernel(&WALK_OF(unwinder)->vm, sizeof(known->vm), &known->vm);
	request->traits = known->vm.layout.traits;
	if (question == HOTSPOT_ASK_NAMES) {
		identify_task(task, &unwinder->event.sample.task);
		send_thread_name(FOREIGN);
		request->result = 0;
		return 0;
	}
	if (question == HOTSPOT_ASK_TABLE)
		request->result = answer_table(FOREIGN, known, request);
	else if (question == HOTSPOT_ASK_SETUP)
		request->result = set_up_jvm(FOREIGN, known, &request->setup);
	else if (question <= HOTSPOT_ASK_SYMBOL)
		request->result = answer_about_class(FOREIGN, request);
	else
		request->result = answer_about_code(FOREIGN, request);
	return ITERATOR_RETRY;
}

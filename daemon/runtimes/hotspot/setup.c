#include "daemon/runtimes/hotspot/setup.h"

#include <errno.h>
#include <unistd.h>

#include "daemon/runtimes/hotspot/java_fields.h"
#include "daemon/runtimes/hotspot/tables.h"

#define MAX_HEADER_SIZE 512 /* of what BPF reads in one piece */

/* A JVM that is starting is waited for a little, which is quicker than to read its tables again. */
#define START_TRIES 40
#define START_PAUSE_US 1000

#define WELL_KNOWN(name)                                                                           \
	"vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)] "                   \
	"SystemDictionary::_well_known_klasses[SystemDictionary::" name "_klass_knum]"

/* The slots of an interpreted frame's bytecode pointer and of a call stub's JavaCallWrapper. */
#ifdef __TARGET_ARCH_arm64
#define BYTECODE_SLOT(is_old) 9
#define WRAPPER_SLOT 8
#else
#define BYTECODE_SLOT(is_old) ((is_old) ? 7 : 8)
#define WRAPPER_SLOT 6
#endif

/* Members are chosen by which of them exist, since builds of one version differ. */
struct search {
	struct vm_tables tables;
	const char *missing;
};

static bool has(struct search *search, const char *names)
{
	return vm_tables_find(&search->tables, names) != VM_ABSENT;
}

static u64 optional(struct search *search, const char *names)
{
	return has(search, names) ? vm_tables_find(&search->tables, names) : 0;
}

static u64 need(struct search *search, const char *names)
{
	if (!has(search, names))
		search->missing = search->missing ?: names;
	return optional(search, names);
}

/* For what the readers take for granted. */
static void expect(struct search *search, const char *names, u64 value)
{
	if (vm_tables_find(&search->tables, names) != value)
		search->missing = search->missing ?: names;
}

static u16 find_traits(struct search *search)
{
	bool is_zgc = optional(search, "UseZGC");
	/* From JDK 21 to 23 there are two, and a flag chooses. */
	bool is_generational = has(search, "ZGlobalsForVMStructs::_ZPointerLoadShift") &&
			       (!has(search, "ZGenerational") || optional(search, "ZGenerational"));

	return (optional(search, "PreserveFramePointer") ||
				(has(search, "UseCompiler") && !optional(search, "UseCompiler"))
			? HOTSPOT_KEEPS_FRAME_POINTERS
			: 0) |
	       (need(search, "UseCompressedOops") ? HOTSPOT_NARROW_OOPS : 0) |
	       (!has(search, "UseCompressedClassPointers") ||
				optional(search, "UseCompressedClassPointers")
			? HOTSPOT_NARROW_CLASSES
			: 0) |
	       (optional(search, "UseCompactObjectHeaders") ? HOTSPOT_COMPACT_HEADERS : 0) |
	       (is_zgc ? HOTSPOT_ZGC : 0) | (is_zgc && is_generational ? HOTSPOT_SHIFTED_OOPS : 0) |
	       (optional(search, "UseCountedLoopSafepoints") ? HOTSPOT_POLLS_IN_LOOPS : 0) |
	       (has(search, "OopHandle::_obj") ? HOTSPOT_OOP_HANDLES : 0) |
	       (has(search, "CodeCache::_heaps") ? 0 : HOTSPOT_ONE_CODE_HEAP) |
	       (has(search, "InstanceKlass::_fieldinfo_stream JavaThread::_scopedValueCache")
			? HOTSPOT_NO_ZERO_BYTES
			: 0);
}

static void find_code_cache(struct search *search, struct hotspot_layout *layout)
{
	u64 memory = need(search, "CodeHeap::_memory"), low = need(search, "VirtualSpace::_low");

	expect(search, "GrowableArrayBase::_len GenericGrowableArray::_len", 0);
	layout->heaps_items = need(search, "GrowableArray<int>::_data");
	layout->heap_start = memory + low;
	layout->heap_end = memory + need(search, "VirtualSpace::_high_boundary");
	layout->heap_map = need(search, "CodeHeap::_segmap") + low;
	layout->heap_shift = need(search, "CodeHeap::_log2_segment_size");
	layout->block_size = need(search, "HeapBlock");
	layout->block_used = need(search, "HeapBlock::Header::_used");
	layout->queue_start = need(search, "StubQueue::_stub_buffer");
	layout->queue_size = need(search, "StubQueue::_buffer_limit");
	layout->blob_name = need(search, "CodeBlob::_name");
	layout->blob_length = need(search, "CodeBlob::_size");
	layout->blob_header_size = need(search, "CodeBlob::_header_size");
	layout->blob_frame_size = need(search, "CodeBlob::_frame_size");
	layout->blob_frame_complete = need(search, "CodeBlob::_frame_complete_offset");
	layout->upcall_anchor = optional(search, "UpcallStub::_frame_data_offset");
	layout->code.pointer = optional(search, "CodeBlob::_code_begin");
	if (!layout->code.pointer)
		layout->code.offset = need(search, "CodeBlob::_code_offset");
}

/* From JDK 23 on, an nmethod's debug information lies outside the code cache. */
static void find_debug_info(struct search *search, struct hotspot_layout *layout)
{
	u16 outside = optional(search, "nmethod::_immutable_data");
	u16 start = optional(search, "CompiledMethod::_scopes_data_begin");

	expect(search, "PcDesc", 16);
	expect(search, "PcDesc::_pc_offset", 0);
	expect(search, "PcDesc::_scope_decode_offset", 4);
	layout->pcs =
		(struct hotspot_place){ outside, need(search, "nmethod::_scopes_pcs_offset"), 0 };
	layout->scopes = (struct hotspot_place){
		start ?: outside, start ? 0 : need(search, "nmethod::_scopes_data_offset"), 0
	};
	if (!outside) {
		layout->scopes_end = layout->pcs;
		layout->pcs_end.offset = need(search, "nmethod::_dependencies_offset");
		layout->metadata.offset = need(search, "nmethod::_metadata_offset");
		return;
	}
	layout->pcs_end = layout->scopes;
	layout->scopes_end =
		(struct hotspot_place){ outside, need(search, "nmethod::_immutable_data_size"), 0 };
	if (has(search, "CodeBlob::_mutable_data"))
		layout->metadata =
			(struct hotspot_place){ need(search, "CodeBlob::_mutable_data"),
						need(search, "CodeBlob::_relocation_size"), 0 };
	else
		layout->metadata =
			(struct hotspot_place){ 0, need(search, "CodeBlob::_data_offset"),
						need(search, "nmethod::_metadata_offset") };
}

static void find_methods(struct search *search, struct hotspot_layout *layout)
{
	layout->nmethod_size = need(search, "nmethod");
	layout->nmethod_method = need(search, "nmethod::_method CompiledMethod::_method");
	layout->nmethod_id = need(search, "nmethod::_compile_id");
	layout->nmethod_original_pc = need(search, "nmethod::_orig_pc_offset");
	layout->nmethod_stubs = need(search, "nmethod::_stub_offset");
	if (layout->nmethod_size > MAX_HEADER_SIZE)
		search->missing = search->missing ?: "nmethod";
	layout->method_body = need(search, "Method::_constMethod");
	layout->body_size = need(search, "ConstMethod");
	layout->body_pool = need(search, "ConstMethod::_constants");
	layout->body_words = need(search, "ConstMethod::_constMethod_size");
	layout->body_flags = need(search, "ConstMethod::_flags ConstMethod::_flags._flags");
	layout->body_code_size = need(search, "ConstMethod::_code_size");
	layout->body_name = need(search, "ConstMethod::_name_index");
	expect(search,
	       "ConstMethod::_has_linenumber_table ConstMethodFlags::_misc_has_linenumber_table",
	       1);
}

static void find_classes(struct search *search, struct hotspot_layout *layout)
{
	layout->pool_size = need(search, "ConstantPool");
	layout->pool_class = need(search, "ConstantPool::_pool_holder");
	layout->pool_source = optional(search, "ConstantPool::_source_file_name_index");
	if (!layout->pool_source)
		layout->class_source = need(search, "InstanceKlass::_source_file_name_index");
	layout->heap_collections = optional(search, "CollectedHeap::_total_collections");
	layout->class_name = need(search, "Klass::_name");
	layout->class_shape = need(search, "Klass::_layout_helper");
	layout->class_pool = need(search, "InstanceKlass::_constants");
	layout->class_fields =
		need(search, "InstanceKlass::_fieldinfo_stream InstanceKlass::_fields");
	if (!has(search, "InstanceKlass::_fieldinfo_stream"))
		layout->class_field_count = need(search, "InstanceKlass::_java_fields_count");
	layout->symbol_length = need(search, "Symbol::_length");
	layout->symbol_text = need(search, "Symbol::_body");
	/* The lower half is a count of references, which changes. */
	layout->symbol_hash = has(search, "Symbol::_hash_and_refcount")
				      ? need(search, "Symbol::_hash_and_refcount") + sizeof(u16)
				      : need(search, "Symbol::_identity_hash");
}

static void find_threads(struct search *search, struct hotspot_layout *layout)
{
	expect(search, "JavaFrameAnchor::_last_Java_sp", 0);
	layout->frame_bytecode =
		BYTECODE_SLOT(layout->traits & HOTSPOT_ONE_CODE_HEAP) * sizeof(u64);
	layout->frame_wrapper = WRAPPER_SLOT * sizeof(u64);
	layout->wrapper_anchor = need(search, "JavaCallWrapper::_anchor");
	layout->anchor_pc = need(search, "JavaFrameAnchor::_last_Java_pc");
	layout->anchor_fp = need(search, "JavaFrameAnchor::_last_Java_fp");
	layout->thread_anchor = need(search, "JavaThread::_anchor");
	layout->thread_object = need(search, "JavaThread::_threadObj");
	layout->thread_stack_base = need(search, "JavaThread::_stack_base Thread::_stack_base");
	layout->thread_stack_size = need(search, "JavaThread::_stack_size Thread::_stack_size");
	layout->thread_os = need(search, "JavaThread::_osthread Thread::_osthread");
	layout->os_thread_id = need(search, "OSThread::_thread_id");
	layout->thread_name = need(search, "NamedThread::_name");
	layout->list_length = optional(search, "ThreadsList::_length");
	layout->list_items = optional(search, "ThreadsList::_threads");
	if (!layout->list_items)
		layout->thread_next = need(search, "JavaThread::_next");
}

static void find_monitors(struct search *search, struct hotspot_layout *layout)
{
	layout->thread_monitor = need(
		search, "JavaThread::_current_pending_monitor Thread::_current_pending_monitor");
	layout->thread_owner_id = optional(search, "JavaThread::_monitor_owner_id");
	layout->thread_locks = optional(search, "JavaThread::_lock_stack");
	layout->locks_first = optional(search, "LockStack::_base[0]");
	layout->monitor_object = need(search, "ObjectMonitor::_object");
	layout->monitor_owner = need(search, "ObjectMonitor::_owner");
	layout->monitor_stack_owner = optional(search, "ObjectMonitor::_stack_locker");
}

static bool counts_collections(struct search *search)
{
	return has(search, "CollectedHeap::_total_collections") &&
	       (optional(search, "UseG1GC") || optional(search, "UseParallelGC") ||
		optional(search, "UseSerialGC") || optional(search, "UseZGC"));
}

#define NARROW(class, old, part)                                                                   \
	class "::" part " " class "::" old "." part " Universe::" old "." part

static struct hotspot_variables find_variables(struct search *search)
{
	return (struct hotspot_variables){
		.heaps = need(search, "CodeCache::_heaps CodeCache::_heap"),
		.interpreter = need(search, "AbstractInterpreter::_code"),
		.call_stub_return = need(search, "StubRoutines::_call_stub_return_address"),
		.oop_base = need(search, NARROW("CompressedOops", "_narrow_oop", "_base")),
		.oop_shift = need(search, NARROW("CompressedOops", "_narrow_oop", "_shift")),
		.class_base =
			need(search, NARROW("CompressedKlassPointers", "_narrow_klass", "_base")),
		.class_shift =
			need(search, NARROW("CompressedKlassPointers", "_narrow_klass", "_shift")),
		.threads =
			need(search, "ThreadsSMRSupport::_java_thread_list Threads::_thread_list"),
		.thread_count = need(search, "Threads::_number_of_threads"),
		.classes = need(search, WELL_KNOWN("Object")),
		.string_class = need(search, WELL_KNOWN("String")),
		.java_heap = counts_collections(search)
				     ? optional(search, "Universe::_collectedHeap")
				     : 0,
		.class_class = optional(search, WELL_KNOWN("Class")),
		.mirrored_class = optional(search, "java_lang_Class::_klass_offset"),
	};
}

static int send_setup(struct jvm_reader *reader, struct hotspot_setup *setup,
		      enum hotspot_status status)
{
	setup->status = status;
	reader->request->setup = *setup;
	return jvm_ask(reader, HOTSPOT_ASK_SETUP, 0, 0);
}

int jvm_set_up(struct jvm_reader *reader, const char **missing)
{
	struct search search = {};
	struct hotspot_setup setup = {};
	int r = vm_tables_read(&search.tables, reader);

	setup.layout.traits = find_traits(&search);
	find_code_cache(&search, &setup.layout);
	find_debug_info(&search, &setup.layout);
	find_methods(&search, &setup.layout);
	find_classes(&search, &setup.layout);
	find_threads(&search, &setup.layout);
	find_monitors(&search, &setup.layout);
	setup.variables = find_variables(&search);
	vm_tables_release(&search.tables);
	*missing = search.missing;
	if (r == -ESRCH)
		return r;
	if (search.missing)
		return send_setup(reader, &setup, HOTSPOT_UNKNOWN) ?: -ENOTSUP;
	/* BPF needs this much to read the classes. */
	r = send_setup(reader, &setup, HOTSPOT_PENDING);
	for (int i = 0; r == -EAGAIN && i < START_TRIES; i++) {
		usleep(START_PAUSE_US);
		r = send_setup(reader, &setup, HOTSPOT_PENDING);
	}
	if (r < 0)
		return r;
	find_java_fields(reader, &setup.layout);
	return send_setup(reader, &setup, HOTSPOT_READY);
}

/* The processes that run a JVM. BPF enters each, and the daemon has it set up through requests.h.
 */
#pragma once

#include "bpf/runtimes/programs.h"
#include "bpf/runtimes/replay.h"

#define MAX_JVMS 4096

/* The daemon is asked again after this part of the time that it has taken so far, or the least. */
#define ASK_AGAIN_SHIFT 3
#define ASK_AGAIN_NS 2000000ULL

/* For so long a sleeper's stack is put off until its JVM is set up. */
#define AWAIT_JVM_NS 5000000000ULL

struct known_jvm {
	__u64 found_ns, woke_ns;
	__u64 addresses[RUNTIME_ADDRESSES]; /* enum hotspot_address */
	__u32 library_size;
	__u32 status; /* enum hotspot_status */
	struct jvm vm;
};

/* By the global id of the process. The worker has no access. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_JVMS);
	__type(key, __u32);
	__type(value, struct known_jvm);
} jvms SEC(".maps");

INLINE struct known_jvm *find_jvm(struct unwinder *unwinder)
{
	__u32 process = BPF_CORE_READ(task_of(unwinder), tgid);
	struct known_jvm *known = bpf_map_lookup_elem(&jvms, &process);

	return known && known->vm.id == program_id(unwinder) ? known : NULL;
}

INLINE void forget_jvm(struct task_struct *leader)
{
	__u32 process = leader->tgid;

	if (has_met_jvm)
		bpf_map_delete_elem(&jvms, &process);
}

/* Copies the process's JVM into the unwinder, once for each sample; false if none can be walked. */
GLOBAL int hotspot_begin(struct unwinder *unwinder)
{
	if (!unwinder || refused_runtimes >> RUNTIME_HOTSPOT & 1)
		return false;

	struct runtime_walk *runtime = &unwinder->runtime;

	if (runtime->java_stage != JAVA_UNASKED)
		return runtime->java_stage != JAVA_ABSENT;

	const struct known_jvm *known = find_jvm(unwinder);

	runtime->java_stage = JAVA_ABSENT;
	if (!known || known->status != HOTSPOT_READY)
		return false;
	bpf_probe_read_kernel(&runtime->hotspot.vm, sizeof(known->vm), &known->vm);
	meet_runtime(runtime, RUNTIME_HOTSPOT)->id = RUNTIME_HOTSPOT;
	runtime->java_stage = JAVA_FOUND;
	return true;
}

INLINE void describe_jvm(const struct unwinder *unwinder, struct jvm_event *event)
{
	const struct task_id *task = &unwinder->event.sample.task;

	*event = (struct jvm_event){ EVENT_JVM, task->pid, task->process_start_ns, 0, 0 };
	event->uid = BPF_CORE_READ(task_of(unwinder), real_cred, uid.val);
}

/* The blob's bytes are free between walks, and Linux 6.1 takes a value only from a map. */
GLOBAL int add_jvm(__u32 lane)
{
	struct unwinder *unwinder = unwinder_scratch(lane);

	if (!unwinder)
		return 0;

	const struct runtime_file *library = &unwinder->runtime.met[RUNTIME_HOTSPOT];
	struct known_jvm *known = (struct known_jvm *)unwinder->runtime.blob.bytes;
	__u32 process = BPF_CORE_READ(task_of(unwinder), tgid);

	__builtin_memset(known, 0, sizeof(*known));
	__builtin_memcpy(known->addresses, library->addresses, sizeof(known->addresses));
	known->library_size = library->version;
	known->status = library->version ? HOTSPOT_PENDING : HOTSPOT_UNKNOWN;
	known->found_ns = bpf_ktime_get_ns();
	known->vm.id = program_id(unwinder);
	has_met_jvm = true;
	bpf_map_update_elem(&jvms, &process, known, BPF_ANY);
	return 0;
}

/*
 * After a walk, or a list of mappings, that has met generated code. Until there is some, the JVM
 * may not even have filled in its tables.
 */
GLOBAL int notice_jvm(struct unwinder *unwinder)
{
	if (!unwinder || !unwinder->runtime.saw_jit || unwinder->runtime.java_stage >= JAVA_FOUND ||
	    refused_runtimes >> RUNTIME_HOTSPOT & 1)
		return 0;
	if (unwinder->runtime.met[RUNTIME_HOTSPOT].id && !find_jvm(unwinder))
		add_jvm(unwinder->lane);

	struct known_jvm *known = find_jvm(unwinder);
	__u64 now = bpf_ktime_get_ns();
	struct jvm_event event;

	if (!known)
		return 0;
	meet_runtime(&unwinder->runtime, RUNTIME_HOTSPOT)->id = RUNTIME_HOTSPOT;
	if (known->status != HOTSPOT_PENDING)
		return 0;
	unwinder->runtime.saw_unread_interpreter |= now - known->found_ns < AWAIT_JVM_NS;
	describe_jvm(unwinder, &event);
	if (now - known->woke_ns > ASK_AGAIN_NS + ((now - known->found_ns) >> ASK_AGAIN_SHIFT) &&
	    send_event(&event, sizeof(event), true))
		known->woke_ns = now;
	return 0;
}

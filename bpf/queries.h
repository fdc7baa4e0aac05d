/* Programs that the daemon runs by hand, to ask the kernel something. */
#pragma once

#include "bpf/unwind/files.h"

/* Takes the caller's PID namespace for the one to be sampled. */
SEC("raw_tp")
int introduce(void *arguments __attribute__((unused)))
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	namespace_level = BPF_CORE_READ(pid, level);
	namespace_address = (__u64)BPF_CORE_READ(own_upid(pid), ns);
	return 0;
}

/* The monitor runs one query at a time. */
static struct vma_search query_search PRIVATE;

/* The key of the file that the caller has mapped at an address; returns whether there is one. */
SEC("raw_tp")
int query_file_key(void *arguments __attribute__((unused)))
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();

	begin_vma_search(&query_search, (__u64)BPF_CORE_READ(task, mm));
	if (!find_mapped(&query_search, file_key_query.address) || !query_search.file)
		return false;
	read_file_key((struct file *)query_search.file, &file_key_query.key);
	return true;
}

/*
 * Asks kallsyms for one name. Reading /proc/kallsyms instead takes a tenth of a second, megabytes
 * and CAP_SYSLOG, and is out of date with each module or BPF program that is loaded.
 */
SEC("raw_tp")
int query_kernel_name(void *arguments __attribute__((unused)))
{
	static const char format[] = "%ps";
	__u64 address = kernel_name_query.address;

	return bpf_snprintf(kernel_name_query.name, KERNEL_NAME_SIZE, format, &address,
			    sizeof(address)) > 0;
}

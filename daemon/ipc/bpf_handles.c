#include "daemon/ipc/bpf_handles.h"

#include <bpf/bpf.h>

/*
 * A descriptor of any other map would let the worker plant a kernel pointer for BPF to follow, and
 * so would that of a tracepoint's program, which can be run by hand with any arguments.
 */
void bpf_handles_list_fds(const struct bpf_handles *handles, fd_list *fds)
{
	const int shared[] = {
		handles->ring.map,	handles->modules.files,	       handles->targets.map,
		handles->calls.counts,	handles->calls.renamed_counts, handles->kallsyms.program,
		handles->scan.iterator,
	};

	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		VECTOR_PUSH(fds, shared[i]);
}

int run_bpf_program(int program)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);

	return bpf_prog_test_run_opts(program, &run) ?: (int)run.retval;
}

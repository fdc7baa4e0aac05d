/*
 * baseline OBJECT PROGRAM HZ PID: runs a program of tests/bench/baseline.bpf.c on each CPU's clock.
 * Prints the number of samples so far at once, and again for each line of input.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "lib/base/base.h"
#include "lib/base/parse.h"
#include "tests/bench/baseline.h"

#define KERNEL_MINOR_BITS 20

static void attach_to_clocks(const struct bpf_program *program, u64 rate)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_SEC / rate,
		.disabled = 1,
	};

	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		int event = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, 0);

		if (event < 0 ? errno != ENODEV : !bpf_program__attach_perf_event(program, event))
			err(1, "the clock of CPU %d", cpu);
	}
}

int main(int argc, char **argv)
{
	struct stat namespace;
	u64 rate, pid;
	u32 key = 0;

	if (argc != 5 || parse_number(argv[3], 1, 100000, &rate) < 0 ||
	    parse_number(argv[4], 0, UINT32_MAX, &pid) < 0)
		errx(2, "usage: baseline OBJECT PROGRAM HZ PID");

	struct bpf_object *object = bpf_object__open(argv[1]);

	if (!object || bpf_object__load(object) || stat("/proc/self/ns/pid", &namespace))
		err(1, "%s", argv[1]);

	struct bpf_program *program = bpf_object__find_program_by_name(object, argv[2]);
	int globals = bpf_object__find_map_fd_by_name(object, ".bss");
	struct baseline_state state = {
		.device = major(namespace.st_dev) << KERNEL_MINOR_BITS | minor(namespace.st_dev),
		.inode = namespace.st_ino,
		.pid = pid,
	};

	if (!program || bpf_map_update_elem(globals, &key, &state, BPF_ANY))
		err(1, "%s", argv[2]);
	attach_to_clocks(program, rate);
	do {
		bpf_map_lookup_elem(globals, &key, &state);
		printf("%llu\n", state.samples);
		fflush(stdout);
	} while (getchar() == '\n');
	return 0;
}

# The tests in QEMU guests (docs/testing.md), and the programs that they profile there.

GUEST_PROGRAMS := $(addprefix $(BUILD)/tests/guest/,spin moving-huge slow_filter.o) \
	$(BUILD)/tests/workloads/blockers $(BUILD)/tests/workloads/waits \
	$(BUILD)/tests/workloads/contention $(BUILD)/tests/workloads/service \
	$(BUILD)/tests/workloads/generating $(BUILD)/tests/workloads/periodic $(BUILD)/tests/workloads/growth
GUEST_RUNS := test-guest-6.1 test-guest-6.12 test-guest-newest

.PHONY: guest-programs test-guest $(GUEST_RUNS)

guest-programs: $(GUEST_PROGRAMS)

# A guest keeps one core busy, so under -j the kernels run side by side.
test-guest: all $(GUEST_PROGRAMS)
	@$(MAKE) --output-sync $(GUEST_RUNS)

$(GUEST_RUNS): test-guest-%: all $(GUEST_PROGRAMS)
	KERNELS=$* $(TEST_ENV) $(PYTEST) tests/guest $(ARGS)

$(BUILD)/tests/guest/spin: tests/guest/programs/spin.c
	$(call step,CC)
	$(CC) $(WARNINGS) -O2 -fomit-frame-pointer $< -o $@

$(BUILD)/tests/guest/moving-huge: tests/workloads/moving.c tests/workloads/workload.h
	$(call step,CC)
	$(WORKLOAD_CC) $(WORKLOAD_FLAGS) -DPAGE=2097152 -no-pie $< -o $@

$(BUILD)/tests/guest/slow_filter.o: tests/guest/programs/slow_filter.bpf.c
	$(call step,BPF)
	$(CLANG) $(BPF_FLAGS) -O2 -g -Wall -Werror -c $< -o $@

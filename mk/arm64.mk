# The cross build for arm64, and its tests in a QEMU guest (docs/testing.md).

ARM64_BUILD := $(BUILD)/arm64
ARM64_KERNEL ?= 6.1

# The first use downloads it.
ARM64_CC = $(shell cd tests/guest && $(PYTHON) -B -m harness.arm64)/bin/aarch64-linux-gnu-gcc
make_arm64 = cc=$(ARM64_CC) && $(MAKE) CC=$$cc WORKLOAD_CC=$$cc BUILD=$(ARM64_BUILD)

.PHONY: arm64 arm64-programs test-guest-arm64 test-jvm-arm64 bench-rules-arm64

arm64:
	+@$(make_arm64) all

test-guest-arm64: all
	+@$(make_arm64) all arm64-programs
	KERNELS=$(ARM64_KERNEL) $(TEST_ENV) $(PYTEST) tests/arm64 $(ARGS)

test-jvm-arm64: all
	+@$(make_arm64) all $(ARM64_BUILD)/tests/workloads/java/Tree.class
	$(TEST_ENV) $(PYTEST) tests/arm64/on_request/test_jvm.py $(ARGS)

# The rules for arm64 files, from a checker that runs on this machine.
bench-rules-arm64:
	@$(MAKE) MACHINE=arm64 BUILD=$(ARM64_BUILD)-rules $(ARM64_BUILD)-rules/tests/tools/check_rules
	THPROF_BUILD=$(abspath $(ARM64_BUILD)-rules) $(PYTHON) -B tests/bench/bench_rules.py --arm64

# The rest runs in the cross build: the programs for the guest, which has no compiler.

ARM64_WORKLOADS := $(BUILD)/tests/workloads
ARM64_VARIANTS := $(addprefix $(ARM64_WORKLOADS)/,frames-signed frames-bare chain-musl)
MUSL = $(SYSROOT)/usr/$(1)/aarch64-linux-musl

arm64-programs: $(ARM64_VARIANTS) $(BUILD)/tests/tools/check_rules \
	$(addprefix $(ARM64_WORKLOADS)/,arm32 blockers calls calls-go growing-go frames handoffs threads waits)

# As distributions build: signed return addresses, landing pads, and frame records.
$(ARM64_WORKLOADS)/frames-signed: VARIANT = -mbranch-protection=standard -fno-omit-frame-pointer \
	-no-pie -Wl,-z,force-bti
$(ARM64_WORKLOADS)/frames-bare: VARIANT = -mbranch-protection=pac-ret+leaf+b-key -march=armv8.3-a \
	-g0 -fno-asynchronous-unwind-tables -fno-unwind-tables
$(ARM64_WORKLOADS)/chain-musl: VARIANT = -static -nostdinc -isystem $(call MUSL,include) \
	-B$(call MUSL,lib) -L$(call MUSL,lib)

$(ARM64_WORKLOADS)/frames-signed $(ARM64_WORKLOADS)/frames-bare: tests/workloads/frames.c \
	tests/workloads/frames_arm64.S
$(ARM64_WORKLOADS)/chain-musl: tests/workloads/chain.c

# The linker warns of each object that has no landing pads.
$(ARM64_VARIANTS): $(wildcard tests/workloads/*.h)
	$(call step,CC)
	$(CC) $(WORKLOAD_FLAGS) $(VARIANT) $(filter %.c %.S,$^) -o $@ 2>$@.log || { cat $@.log; exit 1; }

$(ARM64_WORKLOADS)/arm32: tests/workloads/arm/arm32.c
	$(call step,CC)
	$(CLANG) --target=armv7a-linux-gnueabi -O2 -static -nostdlib -fuse-ld=lld $< -o $@

$(ARM64_WORKLOADS)/%-go: tests/workloads/runtimes/%.go
	$(call step,GO)
	GOARCH=arm64 CGO_ENABLED=0 GOPROXY=off GOCACHE=$(dir $(CONDA))go go build -ldflags='-s -w' -o $@ $<

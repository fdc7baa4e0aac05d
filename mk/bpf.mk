# The BPF object, embedded in the daemon through a skeleton header.

SYSROOT = $(patsubst %/,%,$(shell $(CC) -print-sysroot 2>/dev/null))
BPF_FLAGS = -target bpf -mcpu=v3 $(MACHINE_FLAG) -std=gnu11 -I. \
	-idirafter $(SYSROOT)/usr/include/$(MACHINE:arm64=aarch64)-linux-gnu
SKELETON := $(BUILD)/generated/thprof.skel.h

$(BUILD)/bpf/thprof.bpf.o: bpf/thprof.bpf.c
	$(call step,BPF)
	$(CLANG) $(BPF_FLAGS) -O2 -g -fdebug-compilation-dir=. -Wall -Wextra \
		$(call werror_for,$(CLANG)) -MD -MP -c $< -o $@

# Linking leaves out the DWARF, and keeps the BTF.
$(SKELETON): $(BUILD)/bpf/thprof.bpf.o
	$(call step,GEN)
	$(BPFTOOL) gen object $(BUILD)/bpf/linked.o $<
	$(BPFTOOL) gen skeleton $(BUILD)/bpf/linked.o name thprof_bpf > $@

.PHONY: generated
generated: $(SKELETON)

$(call objects,$(DAEMON_SOURCES)): | $(SKELETON)

# The BPF object, embedded in the daemon through a skeleton header.

SYSROOT = $(patsubst %/,%,$(shell $(CC) -print-sysroot 2>/dev/null))
BPF_FLAGS = -target bpf -mcpu=v3 $(MACHINE_FLAG) -std=gnu11 -I. \
	-idirafter $(SYSROOT)/usr/include/$(MACHINE:arm64=aarch64)-linux-gnu
BPF_OBJECT := $(BPF_BUILD)/bpf/thprof.bpf.o
SKELETON := $(BUILD)/generated/thprof.skel.h

$(BPF_OBJECT): bpf/thprof.bpf.c
	$(call step,BPF)
	$(CLANG) $(BPF_FLAGS) -O2 -g -fdebug-compilation-dir=. -Wall -Wextra \
		$(call werror_for,$(CLANG)) -MD -MP -c $< -o $@

# Linking leaves out the DWARF, and keeps the BTF.
$(SKELETON): $(BPF_OBJECT)
	$(call step,GEN)
	$(BPFTOOL) gen object $(@D)/linked.o $<
	$(BPFTOOL) gen skeleton $(@D)/linked.o name thprof_bpf > $@

.PHONY: generated
generated: $(SKELETON)

$(call objects,$(DAEMON_SOURCES)): | $(SKELETON)

-include $(BPF_OBJECT:.o=.d)

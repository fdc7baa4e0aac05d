# Programs that let the system tests and the benchmarks reach inside: tests/tools/NAME.c.

TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))

$(TOOLS): %: %.o $(PRODUCT_ARCHIVES)
	$(call step,LD)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) $^ -ldw $(PRODUCT_LIBS) -o $@

workloads: $(TOOLS)

$(BUILD)/generated/flood.skel.h: tests/tools/bpf/flood.bpf.c $(SKELETON) tests/tools/bpf/flood.h
	$(call step,GEN)
	$(CLANG) $(BPF_FLAGS) -O2 -g -Wall -Wextra -Werror -c $< -o $(@D)/flood.bpf.o
	$(BPFTOOL) gen object $(@D)/flood.o $(@D)/flood.bpf.o
	$(BPFTOOL) gen skeleton $(@D)/flood.o name flood_bpf > $@

$(BUILD)/tests/tools/flood.o generated: $(BUILD)/generated/flood.skel.h

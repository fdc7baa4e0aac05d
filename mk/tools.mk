# Programs that let the system tests and the benchmarks reach inside: tests/tools/NAME.c.

TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))

$(TOOLS): %: %.o $(PRODUCT_ARCHIVES)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) $^ -ldw $(PRODUCT_LIBS) -o $@

workloads: $(TOOLS)

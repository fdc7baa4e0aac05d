# libFuzzer targets: tests/fuzz/fuzz_NAME.c, with seeds in tests/fuzz/seeds/NAME/ (docs/testing.md).

FUZZ_SOURCES := $(wildcard tests/fuzz/fuzz_*.c)
FUZZ_SUPPORT := $(filter-out $(FUZZ_SOURCES),$(call sources,tests/fuzz))
FUZZERS ?= $(FUZZ_SOURCES:tests/fuzz/fuzz_%.c=%)
FUZZ_RUNS ?= 5000
FUZZ_SECONDS ?= 300

FUZZ_BUILD = BUILD=$(BUILD)/fuzz BPF_BUILD=$(BUILD) CC=$(CLANG) CFLAGS='-O1 -g1' \
	HARDENING='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

.PHONY: test-fuzz fuzz run-fuzzers

# The same inputs every time: a fixed seed and count, and no corpus from an earlier run. CI gives
# it only idle time, hence the long timeout.
test-fuzz: $(BPF_OBJECT)
	@rm -rf $(BUILD)/fuzz/corpus-short
	@$(MAKE) $(FUZZ_BUILD) run-fuzzers CORPUS=corpus-short \
		FUZZ_OPTIONS='-seed=1 -runs=$(FUZZ_RUNS) -reload=0 -timeout=600'

fuzz:
	@$(MAKE) $(FUZZ_BUILD) run-fuzzers CORPUS=corpus \
		FUZZ_OPTIONS='-max_total_time=$(FUZZ_SECONDS) -timeout=60'

# The rest runs in the make that the two targets above start.

$(FUZZ_SOURCES:%.c=$(BUILD)/%): %: %.o $(call objects,$(FUZZ_SUPPORT)) $(PRODUCT_ARCHIVES)
	$(call step,LD)
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(ALL_LDFLAGS) $^ $(PRODUCT_LIBS) -o $@

run-fuzzers: $(FUZZERS:%=run-fuzzer-%)

# libFuzzer writes only to the first folder that it is given, so the seeds stay as they are.
run-fuzzer-%: $(BUILD)/tests/fuzz/fuzz_%
	@mkdir -p $(BUILD)/$(CORPUS)/$*
	@$< $(FUZZ_OPTIONS) -artifact_prefix=$(BUILD)/$*- $(BUILD)/$(CORPUS)/$* \
		$(wildcard tests/fuzz/seeds/$*) >$(BUILD)/$*.log 2>&1 || \
		{ tail -n 80 $(BUILD)/$*.log; exit 1; }
	@echo "fuzz_$*: $$(grep -a DONE $(BUILD)/$*.log)"

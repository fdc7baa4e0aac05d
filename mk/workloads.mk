# The programs that tests and benchmarks profile: tests/workloads/NAME.c. They are built the way
# distributions build theirs, optimized and with no frame pointers, whatever CFLAGS says.

WORKLOAD_CC := gcc
WORKLOAD_FLAGS := -std=gnu11 -D_GNU_SOURCE -I. -O2 -g -fomit-frame-pointer \
	-fno-optimize-sibling-calls -fno-ipa-icf -pthread -Wall -Wextra $(call werror_for,gcc)
WORKLOADS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))

$(BUILD)/tests/workloads/frames: tests/workloads/frames_$(MACHINE).S

$(WORKLOADS): $(BUILD)/%: %.c $(wildcard tests/workloads/*.h)
	$(call step,CC)
	$(WORKLOAD_CC) $(WORKLOAD_FLAGS) $(filter %.c %.S,$^) -o $@

workloads: $(WORKLOADS)

# A daemon there samples nothing outside. The shell stays as PID 1, to reap orphans.
IN_PID_NAMESPACE := unshare -pf --mount-proc --kill-child sh -c '"$$@"; exit $$?' init

.PHONY: demo
demo: need-root all $(BUILD)/tests/workloads/pipeline
	@echo '$$ thprofctl record --per-thread -- pipeline'
	@$(IN_PID_NAMESPACE) $(BUILD)/thprofctl record --per-thread -o $(BUILD)/demo.data -- \
		$(BUILD)/tests/workloads/pipeline
	@printf '\n$$ thprofctl threads\n'
	@$(BUILD)/thprofctl threads -i $(BUILD)/demo.data
	@printf '\n$$ thprofctl export --folded --user-only\n'
	@$(BUILD)/thprofctl export --folded --user-only -i $(BUILD)/demo.data

# For the oldest JVM that the tests use.
JAVA_WORKLOADS := $(BUILD)/tests/workloads/java/Tree.class

$(JAVA_WORKLOADS): $(wildcard tests/workloads/java/*.java)
	$(call step,JAVAC)
	javac --release 8 -Xlint:all,-options -Werror -d $(@D) $^

workloads: $(JAVA_WORKLOADS)

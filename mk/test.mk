# The test tiers (docs/testing.md). ARGS goes to pytest, as in: make test-system ARGS='-k redis'

PYTHON ?= /usr/bin/python3
PYTEST = $(PYTHON) -m pytest -p tests.fail_skips -p tests.rerun -p tests.shards

# In a PID namespace of its own, with a private /tmp.
ISOLATED := tests/isolate.sh
# How many files of system tests run at once. They compare samples with CPU clocks, so a shard needs
# a core.
SHARDS ?= $(if $(filter 1,$(shell nproc)),1,2)

TEST_BIN := $(BUILD)/tests/bin
TEST_ENV = THPROF_BUILD=$(abspath $(BUILD)) $(if $(SANITIZE),THPROF_SANITIZE=1) \
	PATH="$$PATH:/usr/sbin:/sbin:$(abspath $(TEST_BIN))" PYTHONDONTWRITEBYTECODE=1
# Runs pytest on another folder with the helpers and the fixtures of tests/system.
LIKE_SYSTEM_TESTS = $(TEST_ENV) PYTHONPATH=tests/system $(ISOLATED) $(PYTEST) -p tests.system_fixtures

UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_SUPPORT := $(filter-out $(UNIT_SOURCES),$(call sources,tests/unit))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
UNIT_RUNS := $(UNIT_SOURCES:tests/unit/test_%.c=test-unit-%)
UNIT_LIBS := -lcmocka -ldw

.PHONY: test test-slow test-unit test-system test-sanitize test-threads test-install $(UNIT_RUNS)
.PHONY: test-programs workloads need-root

# The longest first. Each keeps about one core busy.
SLOW_TIERS := sanitize guest-6.1 package guest-arm64 guest-newest guest-6.12 fuzz browser servers jvm \
	threads v8 php ruby released install

# Every core, unless the command line says how many jobs.
ALL_CORES = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

test: need-root
	@$(MAKE) $(ALL_CORES) test-programs $(UNIT_TESTS)
	@$(MAKE) $(ALL_CORES) --silent tier-unit
	@$(MAKE) test-system

# What several tiers use is built first, so that no two make the same file. EXCEPT names tiers to
# leave out.
test-slow: need-root
	@$(MAKE) $(ALL_CORES) test-programs guest-programs
	@rm -f $(BUILD)/test-*.failed
	@$(MAKE) $(ALL_CORES) --silent SHARDS=1 $(addprefix tier-,$(filter-out $(EXCEPT),$(SLOW_TIERS))) \
		|| { tail -v -n 30 $(BUILD)/test-*.failed | cut -c -300; exit 1; }

test-programs: all workloads $(TEST_BIN)/redis-server

# A tier's output comes in one piece, when it has ended.
tier-%:
	@start=$$(date +%s); result=passed; \
	$(MAKE) test-$* >$(BUILD)/test-$*.log 2>&1 || result=FAILED; \
	echo "== test-$* $$result in $$(($$(date +%s) - start)) s" | cat $(BUILD)/test-$*.log -; \
	[ $$result = passed ] || \
		{ grep -aE '^(E  |FAILED|ERROR|no rerun|make)' $(BUILD)/test-$*.log >$(BUILD)/test-$*.failed; exit 1; }

need-root:
	@[ "$$(id -u)" = 0 ] || { echo 'this loads BPF programs: run it with sudo' >&2; exit 1; }

$(BUILD)/tests/unit/support.a: $(call objects,$(UNIT_SUPPORT))

$(UNIT_TESTS): %: %.o $(BUILD)/tests/unit/support.a $(PRODUCT_ARCHIVES)
	$(call step,LD)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) $^ $(UNIT_LIBS) $(PRODUCT_LIBS) -o $@

test-unit: $(UNIT_RUNS)

$(UNIT_RUNS): test-unit-%: $(BUILD)/tests/unit/test_%
	@$(TEST_ENV) $<

# Debian's redis is one binary that acts by the name it is called by.
$(TEST_BIN)/redis-server:
	@mkdir -p $(@D)
	ln -sf /usr/bin/redis-check-rdb $@

test-system: need-root test-programs
	$(TEST_ENV) $(ISOLATED) $(PYTEST) --shards $(SHARDS) tests/system $(ARGS)

test-sanitize:
	@$(MAKE) SANITIZE=1 test-unit
	@$(MAKE) SANITIZE=1 test-system

# Between them these keep every thread of the daemon busy beside its event loop.
THREADED_TESTS := $(addprefix tests/system/, \
	test_access.py::test_a_file_system_that_hangs_holds_up_no_other \
	test_access.py::test_one_user_cannot_take_all_memory_for_binaries \
	test_access.py::test_one_user_cannot_take_all_queries \
	test_count.py::test_a_command_is_counted_exactly_from_its_first_call \
	test_history.py::test_the_oldest_goes_first_when_the_store_is_full \
	test_perf_maps.py::test_a_perf_map_is_followed_as_it_changes \
	test_replaced.py::test_a_copy_of_the_directory_keeps_its_history \
	test_survival.py::test_a_killed_worker_is_replaced \
	test_survival.py::test_many_binaries_are_read_beside_queries_and_probes)

# Only the daemon has threads. The runtime of gcc 12 cannot cope with today's address randomization.
test-threads: need-root all workloads
	@$(MAKE) SANITIZE=thread $(BUILD)/thread/thprofd
	$(TEST_ENV) THPROF_SANITIZE=1 THPROF_DAEMON=$(abspath $(BUILD)/thread/thprofd) \
		setarch -R $(ISOLATED) $(PYTEST) $(THREADED_TESTS) $(ARGS)

test-install: all
	$(TEST_ENV) $(PYTEST) tests/install $(ARGS)

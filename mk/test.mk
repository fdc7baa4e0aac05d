# The test tiers (docs/testing.md). ARGS goes to pytest, as in: make test-system ARGS='-k redis'

PYTHON ?= /usr/bin/python3
PYTEST = $(PYTHON) -m pytest -p tests.fail_skips -p tests.rerun -p tests.shards

# A daemon in a PID namespace samples nothing outside it, and all that a test leaves behind ends
# with it. The shell stays as PID 1 to reap orphans.
ISOLATED := unshare -pf --mount-proc --kill-child sh -c '"$$@"; exit $$?' init

TEST_BIN := $(BUILD)/tests/bin
TEST_ENV = THPROF_BUILD=$(abspath $(BUILD)) $(if $(SANITIZE),THPROF_SANITIZE=1) \
	PATH="$$PATH:/usr/sbin:/sbin:$(abspath $(TEST_BIN))" PYTHONDONTWRITEBYTECODE=1

UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_SUPPORT := $(filter-out $(UNIT_SOURCES),$(call sources,tests/unit))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
UNIT_RUNS := $(UNIT_SOURCES:tests/unit/test_%.c=test-unit-%)
UNIT_LIBS := -lcmocka -ldw

.PHONY: test test-unit test-system test-sanitize test-threads test-install $(UNIT_RUNS)
.PHONY: tiers-in-turn workloads need-root

# The system tests' three runs share /tmp, where perf maps are named by pid, so they take turns.
# Under -j the others run beside them, the longest first. Each keeps about one core busy.
TIERS_IN_TURN := unit system sanitize threads browser install
TIERS_BESIDE := guest-6.1 guest-6.12 guest-newest guest-arm64 package fuzz

# What several tiers use is built first, so that no two make the same file.
test: need-root all workloads
	@$(MAKE) --silent tiers-in-turn $(TIERS_BESIDE:%=tier-%)

tiers-in-turn:
	@for tier in $(TIERS_IN_TURN); do $(MAKE) tier-$$tier || exit; done

# A tier's output comes in one piece, when it has ended.
tier-%:
	@start=$$(date +%s); result=passed; \
	$(MAKE) test-$* >$(BUILD)/test-$*.log 2>&1 || result=FAILED; \
	echo "== test-$* $$result in $$(($$(date +%s) - start)) s" | cat $(BUILD)/test-$*.log -; \
	[ $$result = passed ]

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

test-system: need-root all workloads $(TEST_BIN)/redis-server
	$(TEST_ENV) $(ISOLATED) $(PYTEST) tests/system $(ARGS)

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
	@$(MAKE) SANITIZE=thread CFLAGS='-O1 -g1' $(BUILD)/thread/thprofd
	$(TEST_ENV) THPROF_SANITIZE=1 THPROF_DAEMON=$(abspath $(BUILD)/thread/thprofd) \
		setarch -R $(ISOLATED) $(PYTEST) $(THREADED_TESTS) $(ARGS)

test-install: all
	$(TEST_ENV) $(PYTEST) tests/install $(ARGS)

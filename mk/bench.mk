# Benchmarks and the soak (docs/performance.md). ONLY names some: make bench ONLY='sampling wall'

ONLY ?= $(patsubst tests/bench/bench_%.py,%,$(sort $(wildcard tests/bench/bench_*.py)))
SOAK_MINUTES ?= 30

.PHONY: bench soak

$(BUILD)/tests/bench/baseline.bpf.o: tests/bench/baseline.bpf.c tests/bench/baseline.h
	$(call step,BPF)
	$(CLANG) $(BPF_FLAGS) -O2 -g -Wall -Wextra -Werror -c $< -o $@

bench: need-root all released workloads $(BUILD)/tests/bin/redis-server $(BUILD)/tests/bench/baseline.bpf.o
	@set -e; for name in $(ONLY); do \
		echo "== $$name"; $(RELEASED_ENV) $(TEST_ENV) PYTHONPATH=tests/system $(ISOLATED) \
			$(PYTHON) tests/bench/bench_$$name.py; \
	done

soak: need-root all workloads
	$(TEST_ENV) $(ISOLATED) $(PYTHON) tests/bench/soak.py $(SOAK_MINUTES)

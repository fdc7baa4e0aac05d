# The builds of Node.js to test: a number is conda-forge's, and a suite is Debian's.
# All of them: make test-v8 NODES='18 20 22 24 25 26 bookworm trixie'
NODES ?= 18 26
CONDA_NODES = $(patsubst %,$(CONDA)/nodejs-%/complete,$(filter 1% 2%,$(NODES)))

.PHONY: test-v8 test-v8-arm64

test-v8: need-root test-programs $(if $(shell command -v micromamba),$(CONDA_NODES))
	NODES='$(NODES)' $(LIKE_SYSTEM_TESTS) tests/v8 $(ARGS)

test-v8-arm64: all
	+@$(make_arm64) all $(ARM64_BUILD)/tests/workloads/calls
	$(TEST_ENV) $(PYTEST) tests/arm64/on_request/test_v8.py $(ARGS)

# For the TypeScript compiler.
bench: $(PAGE_LINTERS)/complete

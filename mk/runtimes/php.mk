# The versions of PHP to test. All of them: make test-php PHPS='8.0 8.1 8.2 8.4 8.5'
PHPS ?= 8.0 8.5
ALL_PHPS := 8.0 8.1 8.2 8.4 8.5

# tests/php/builds.py unpacks Debian's.
conda_phps = $(if $(shell command -v micromamba),\
	$(patsubst %,$(CONDA)/php-%/complete,$(filter-out 8.2 8.4,$(1))))

.PHONY: test-php test-php-arm64 php-layouts

test-php: need-root test-programs $(call conda_phps,$(PHPS))
	PHPS='$(PHPS)' $(LIKE_SYSTEM_TESTS) tests/php $(ARGS)

test-php-arm64: all
	+@$(make_arm64) all $(ARM64_BUILD)/tests/workloads/calls
	$(TEST_ENV) $(PYTEST) tests/arm64/on_request/test_php.py $(ARGS)

php-layouts: $(call conda_phps,$(ALL_PHPS))
	headers=$$($(PYTHON) -B tests/php/builds.py $(ALL_PHPS)) && \
		tests/tools/php/layouts.sh $$headers > daemon/runtimes/php/layouts.h

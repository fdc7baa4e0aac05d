# The builds of Ruby to test besides the installed one. "trixie" is Debian 13's stripped 3.3.
# All of them: make test-ruby RUBIES='3.1 3.2 3.3 3.4 4.0 trixie'
RUBIES ?= 4.0 trixie

conda_rubies = $(if $(shell command -v micromamba),\
	$(patsubst %,$(CONDA)/%/complete,rbspy $(addprefix ruby-,$(filter-out trixie,$(1)))))

.PHONY: test-ruby test-ruby-arm64

test-ruby: need-root test-programs $(call conda_rubies,$(RUBIES))
	RUBIES='$(RUBIES)' $(LIKE_SYSTEM_TESTS) tests/ruby $(ARGS)

test-ruby-arm64: all
	+@$(make_arm64) all $(ARM64_BUILD)/tests/workloads/calls
	$(TEST_ENV) $(PYTEST) tests/arm64/on_request/test_ruby.py $(ARGS)

bench: $(call conda_rubies,4.0)

# Other languages' runtimes, for the tests and benchmarks: conda-forge has those that Debian lacks.

CONDA := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/thprof/conda
PYTHON_VERSIONS := 3.10 3.11 3.12 3.13
CONDA_PACKAGES := $(addprefix python-,3.9 $(PYTHON_VERSIONS)) py-spy

$(CONDA)/%/complete:
	@$(call say,FETCH,$(@D))
	rm -rf $(@D)
	flock $(HOME) micromamba create -q -y -p $(@D) --override-channels -c conda-forge \
		$(subst python-,python=,$*)
	@touch $@

# The oldest Go and the newest. Their dependencies are a C compiler's, and the tests use Debian's.
CONDA_PACKAGES += go-1.8 go-1.26

$(CONDA)/go-%/complete:
	@$(call say,FETCH,$(@D))
	rm -rf $(@D)
	flock $(HOME) micromamba create -q -y -p $(@D) --override-channels -c conda-forge --no-deps \
		$(if $(filter 1.8,$*),go-nocgo,go)=$*
	@touch $@

# Debian has no micromamba. Without it those tests are skipped, and say so; in CI that fails.
ifneq ($(shell command -v micromamba),)
test-programs test-guest-arm64 bench python-layouts: $(CONDA_PACKAGES:%=$(CONDA)/%/complete)
endif

.PHONY: python-layouts
python-layouts:
	tests/tools/python/layouts.sh \
		$(foreach v,$(PYTHON_VERSIONS),$(CONDA)/python-$(v)/include/python$(v)) \
		> bpf/shared/python_layouts.h

# The versions of HotSpot to test. Debian has 17. All of them: make test-jvm JDKS='8 11 17 21 25'
JDKS ?= 17 25
CONDA_JDKS = $(patsubst %,$(CONDA)/openjdk-%/complete,$(filter-out 17,$(JDKS)))

# Their dependencies are for drawing windows.
$(CONDA)/openjdk-%/complete:
	@$(call say,FETCH,$(@D))
	rm -rf $(@D)
	flock $(HOME) micromamba create -q -y -p $(@D) --override-channels -c conda-forge --no-deps \
		openjdk=$*
	@touch $@

.PHONY: test-jvm
test-jvm: need-root test-programs $(if $(shell command -v micromamba),$(CONDA_JDKS))
	JDKS='$(JDKS)' $(LIKE_SYSTEM_TESTS) tests/jvm $(ARGS)

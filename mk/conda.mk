# Other languages' runtimes, for the tests and benchmarks: conda-forge has those that Debian lacks.

CONDA := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/thprof/conda
# 3.8 is too old to be read, and 3.14t is free-threaded.
PYTHON_VERSIONS := 3.9 3.10 3.11 3.12 3.13 3.14 3.15
CONDA_PACKAGES := $(addprefix python-,3.8 $(PYTHON_VERSIONS) 3.14t) py-spy

# A folder NAME-VERSION, such as python-3.12, has that version of the package.
$(CONDA)/%/complete:
	@$(call say,FETCH,$(@D))
	rm -rf $(@D)
	flock $(HOME) micromamba create -q -y -p $(@D) --override-channels -c conda-forge \
		$$(echo '$*' | sed 's/^python-\(.*\)t$$/python-freethreading-\1/; s/-\([0-9]\)/=\1/')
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

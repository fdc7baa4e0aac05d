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

# This tree's programs against those of the last release, which is built from git (docs/testing.md).

RELEASED_VERSION := 0.1.0
RELEASED_COMMIT := c7a64e45680a6f565d56987168e36c905b826b52
RELEASED := $(BUILD)/released/$(RELEASED_COMMIT)

RELEASED_ENV = THPROF_RELEASED=$(abspath $(RELEASED)/build)

.PHONY: released test-released released-fixtures

$(RELEASED)/Makefile:
	@git cat-file -e '$(RELEASED_COMMIT)^{commit}' 2>/dev/null || { \
		echo 'cannot build the last release: this checkout lacks its commit,' \
			'$(RELEASED_COMMIT); use a full clone, or "git fetch --unshallow"' >&2; exit 1; }
	@$(call say,GIT,$(@D)) && rm -rf $(@D) && mkdir -p $(@D)
	git archive --output $(@D).tar $(RELEASED_COMMIT)
	tar -xf $(@D).tar -C $(@D) --no-same-owner && rm $(@D).tar

# Optimizing would only cost time here.
released: $(RELEASED)/Makefile
	@$(MAKE) --silent -C $(RELEASED) BUILD=build SANITIZE= CFLAGS=-O0 CPPFLAGS=-U_FORTIFY_SOURCE

test-released: need-root all released $(addprefix $(BUILD)/tests/workloads/,calls chain growth handoffs)
	$(RELEASED_ENV) $(LIKE_SYSTEM_TESTS) tests/released $(ARGS)

# Once for each release. The files name their host, so it gets a name of its own.
released-fixtures: need-root released $(addprefix $(BUILD)/tests/workloads/,chain handoffs)
	$(RELEASED_ENV) $(TEST_ENV) PYTHONPATH=tests/system $(ISOLATED) \
		unshare --uts sh -ec 'hostname fixture; "$$@"' - \
		$(PYTHON) tests/released/write_fixtures.py tests/fixtures/release-$(RELEASED_VERSION)

# The Firefox Profiler's command-line reader, for tests/browser. Debian's Node.js is too old for it.

FIREFOX_PINS := tests/browser/firefox_reader
FIREFOX_READER = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/thprof/firefox-reader-$(firstword \
	$(shell cksum < $(FIREFOX_PINS)/package-lock.json))
FIREFOX_NODE := $(CONDA)/nodejs-26

$(FIREFOX_READER)/complete:
	mkdir -p $(@D)
	cp $(FIREFOX_PINS)/package.json $(FIREFOX_PINS)/package-lock.json $(@D)
	cd $(@D) && flock . npm ci --silent --ignore-scripts --no-audit --no-fund
	@touch $@

# test-v8 uses that Node.js too, and test-slow runs the two tiers at once, after test-programs.
ifneq ($(shell command -v micromamba),)
test-programs: $(FIREFOX_NODE)/complete
test-browser: $(FIREFOX_NODE)/complete $(FIREFOX_READER)/complete
test-browser: TEST_ENV += FIREFOX_READER='$(FIREFOX_NODE)/bin/node \
	$(FIREFOX_READER)/node_modules/.bin/profiler-cli'
endif

# The page of "export --html": bundled and embedded without Node.js, which only its linters need.

PAGE := cli/formats/html/page
PAGE_BYTES := $(BUILD)/generated/html_page.inc

$(BUILD)/generated/page.html: mk/inline-page.sh $(wildcard $(addprefix $(PAGE)/*.,html css js))
	$(call step,BUNDLE)
	sh mk/inline-page.sh $(PAGE) > $@

$(PAGE_BYTES): $(BUILD)/generated/page.html

generated $(BUILD)/cli/formats/html/html.o: $(PAGE_BYTES)

# The script of "export --svg", which stands in a CDATA section.
SVG_SCRIPT := cli/formats/svg_script
SVG_SCRIPT_BYTES := $(BUILD)/generated/svg_script.inc

$(BUILD)/generated/svg_script.js: $(wildcard $(SVG_SCRIPT)/*.js $(PAGE)/*.js)
	$(call step,BUNDLE)
	esbuild --bundle --log-level=warning --format=iife $(SVG_SCRIPT)/main.js --outfile=$@
	! grep -F ']]>' $@

$(SVG_SCRIPT_BYTES): $(BUILD)/generated/svg_script.js

$(PAGE_BYTES) $(SVG_SCRIPT_BYTES):
	$(call step,GEN)
	od -An -v -tu1 $^ | sed 's/[0-9][0-9]*/&,/g' > $@

generated $(BUILD)/cli/formats/svg.o: $(SVG_SCRIPT_BYTES)

# Each state of the lock file has its own folder in the cache.
PAGE_LINT := cli/formats/html/lint
PAGE_LINTERS = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/thprof/page-linters-$(firstword \
	$(shell cksum < $(PAGE_LINT)/package-lock.json))

$(PAGE_LINTERS)/complete:
	mkdir -p $(@D)
	cp $(PAGE_LINT)/package.json $(PAGE_LINT)/package-lock.json $(@D)
	cd $(@D) && flock . npm ci --silent --ignore-scripts --no-audit --no-fund
	@touch $@

.PHONY: lint-page
lint: lint-page

lint-page: $(PAGE_LINTERS)/complete
	$(<D)/node_modules/.bin/tsc --project $(PAGE_LINT)
	NODE_PATH=$(<D)/node_modules $(<D)/node_modules/.bin/eslint --max-warnings 0 \
		--config $(PAGE_LINT)/eslint.config.cjs $(PAGE) $(SVG_SCRIPT)

# Some tests start a daemon, so this too needs root and a PID namespace.
.PHONY: test-browser
test-browser: need-root all $(BUILD)/tests/workloads/handoffs $(BUILD)/tests/tools/make_history
	$(TEST_ENV) $(ISOLATED) $(PYTEST) tests/browser $(ARGS)

.PHONY: picture
picture: need-root all $(BUILD)/tests/workloads/contention
	$(TEST_ENV) $(ISOLATED) $(PYTHON) tests/tools/report_picture.py docs/report.png

# CPython's layouts, and the tests of its builds that "make test" leaves out.

.PHONY: python-layouts test-python

python-layouts:
	tests/tools/python/layouts.sh \
		$(foreach v,$(PYTHON_VERSIONS),$(CONDA)/python-$(v)/include/python$(v)) \
		> bpf/shared/python_layouts.h

# The first release of each series that has a table of offsets, and the first without the GIL.
PYTHONS ?= 3.13.0 3.14.0 3.15.0 3.13t

test-python: need-root test-programs $(PYTHONS:%=$(CONDA)/python-%/complete)
	PYTHONS='$(PYTHONS)' $(TEST_ENV) $(ISOLATED) $(PYTEST) tests/system/test_python.py $(ARGS)

$(CONDA)/django/complete:
	@$(call say,FETCH,$(@D))
	rm -rf $(@D)
	flock $(HOME) micromamba create -q -y -p $(@D) --override-channels -c conda-forge \
		python=3.14 django gunicorn
	@touch $@

bench: $(if $(shell command -v micromamba),$(CONDA)/django/complete)

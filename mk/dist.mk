# "make dist" and "make deb" leave a source tarball and a Debian package in the build folder.

DIST := thprof-$(VERSION)
TARBALL := $(BUILD)/$(DIST).tar.gz
# Options of this make that would lead the package's own build astray.
OUTER_VARIABLES := MAKEFLAGS MAKELEVEL BUILD SANITIZE
JOBS = $(or $(patsubst -j%,%,$(filter -j%,$(MAKEFLAGS))),auto)

.PHONY: dist deb test-package

dist:
	@$(call say,TAR,$(TARBALL)) && mkdir -p $(BUILD)
	bash mk/make-tarball.sh $(DIST) $(TARBALL)

# From the tarball, so that debhelper leaves nothing in the checkout.
deb: dist
	@command -v dh >/dev/null || \
		{ echo 'this needs debhelper: run "sudo make deps deb"' >&2; exit 1; }
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb
	tar -xf $(TARBALL) -C $(BUILD)/deb --no-same-owner
	cd $(BUILD)/deb/$(DIST) && env $(addprefix -u ,$(OUTER_VARIABLES)) \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean --jobs=$(JOBS)
	mv $(BUILD)/deb/*.deb $(BUILD)

test-package: need-root all $(BUILD)/tests/workloads/pipeline $(BUILD)/tests/guest/spin
	$(TEST_ENV) $(ISOLATED) $(PYTEST) tests/package $(ARGS)

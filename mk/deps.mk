# "make deps" installs the packages of packages.txt, before any other goal of the same call.

OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
ONLY_BUILDING := $(if $(filter-out all clean deb demo install,$(OTHER_GOALS)),,$(OTHER_GOALS))
PACKAGE_GROUPS := build $(if $(ONLY_BUILDING),,deb lint test) $(filter bench deb,$(OTHER_GOALS))
DRY_RUN := $(findstring n,$(LETTER_FLAGS))

.PHONY: deps install-packages

install-packages:
	@sh mk/install-packages.sh packages.txt $(PACKAGE_GROUPS)

# make brings an included file up to date before it starts on any goal, even under -j, and then
# reads the makefiles again. So nothing races with the installation, and nothing is probed too early.
ifeq ($(filter deps,$(MAKECMDGOALS))$(DRY_RUN)$(MAKE_RESTARTS),deps)
include $(BUILD)/deps.stamp
$(BUILD)/deps.stamp: install-packages
	@mkdir -p $(@D) && touch $@
endif

deps:
	@:

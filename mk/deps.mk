# "make deps" installs the packages of packages.txt, before any other goal of the same call.

OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
BUILD_GOALS := all clean deb demo install
TEST_GOALS := test test-unit test-system
# Whether there are other goals, and all of them are among these.
only_goals = $(if $(filter-out $(1),$(OTHER_GOALS)),,$(OTHER_GOALS))
PACKAGE_GROUPS := build $(if $(call only_goals,$(BUILD_GOALS)),,test) \
	$(if $(call only_goals,$(BUILD_GOALS) $(TEST_GOALS)),,deb lint test-slow) \
	$(filter bench deb,$(OTHER_GOALS))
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

# "make lint" checks every kind of source; "make format" rewrites the C files.

find_files = $(sort $(shell find $(wildcard $(1)) -type f \( $(2) \)))
C_FILES := $(call find_files,bpf cli daemon lib tests,-name '*.[ch]' -o -name '*.cc' -o -name '*.cpp')
SHELL_FILES := .ci/run debian/thprof.prerm debian/thprof.postrm \
	$(call find_files,completions mk tests,-name '*.sh' -o -name '*.bash')
MANUALS := $(wildcard man/*.[1-8])

# The workloads misbehave on purpose, and each has compiler flags of its own.
# The generators of layouts need an interpreter's headers.
TIDY_SOURCES := $(filter-out tests/workloads/% tests/tools/python/% tests/tools/php/%,$(filter %.c,$(C_FILES)))
TIDY_STAMPS := $(TIDY_SOURCES:%=$(BUILD)/tidy/%.stamp)
# The BPF programs, and the C files with parts for arm64 alone, are checked a second time for that.
TIDY_ARM64 := bpf/thprof.bpf.c daemon/elf/unwind/cfi.c daemon/pipeline/copy_walk.c
TIDY_STAMPS += $(TIDY_ARM64:%=$(BUILD)/tidy-arm64/%.stamp)
TIDY_FLAGS = $(if $(filter %.bpf.c bpf/%,$<),$(BPF_FLAGS),$(ALL_CPPFLAGS))
# How far the analyzer explores a function. Its own default, 225000, takes eight times as long.
TIDY_NODES ?= 30000

.PHONY: lint lint-layers lint-format lint-tidy lint-python lint-shell lint-man format generated

lint: lint-layers lint-format lint-python lint-shell lint-man lint-tidy

lint-layers:
	$(PYTHON) mk/check-layers.py

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

format:
	@clang-format -i $(C_FILES)

lint-python:
	$(PYTHON) -m flake8 mk tests

lint-shell:
	shellcheck $(SHELL_FILES)

lint-man:
	$(if $(MANUALS),mandoc -T lint -W warning $(MANUALS))

lint-tidy: $(TIDY_STAMPS)

define tidy
@$(call say,TIDY,$<)
@mkdir -p $(@D)
@$(CLANG) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $(@:.stamp=.d) $<
@clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics \
	-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)
@touch $@
endef

$(BUILD)/tidy/%.stamp: % .clang-tidy | generated
	$(tidy)

$(BUILD)/tidy-arm64/%.stamp: % .clang-tidy
	$(tidy)

$(BUILD)/tidy-arm64/%: private MACHINE := arm64
$(BUILD)/tidy/daemon/elf/arch/arm64/%: private MACHINE := arm64
$(BUILD)/tidy/lib/elf/arch/arm64/%: private MACHINE := arm64
$(BUILD)/tidy/daemon/elf/arch/x86_64/%: private MACHINE := x86_64
$(BUILD)/tidy/lib/elf/arch/x86_64/%: private MACHINE := x86_64

-include $(wildcard $(TIDY_STAMPS:.stamp=.d))

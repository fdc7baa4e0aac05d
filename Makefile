# Builds build/thprofd and build/thprofctl. Every .c file under lib/, daemon/ and cli/ is picked up.

# The version is written down once, in the first line of debian/changelog.
VERSION := $(patsubst (%),%,$(word 2,$(file <debian/changelog)))

BUILD ?= build
# Builds that differ only in the flags for C share one BPF object.
BPF_BUILD := $(BUILD)
CFLAGS ?= $(if $(SANITIZE),-O1 -g1,-O2 -g)
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)

# "make SANITIZE=1" builds the same programs under ASan and UBSan, in a folder of their own, and
# "make SANITIZE=thread" under ThreadSanitizer.
ifeq ($(SANITIZE),thread)
override BUILD := $(BUILD)/thread
HARDENING := -fsanitize=thread
else ifdef SANITIZE
override BUILD := $(BUILD)/sanitize
HARDENING := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
HARDENING := -fstack-protector-strong -fstack-clash-protection \
	$(if $(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif

# The compiler says which machine the programs are for.
MACHINE := $(patsubst aarch64,arm64,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null))))
MACHINE_FLAG = -D__TARGET_ARCH_$(MACHINE:x86_64=x86)
MACHINE_LIBS_x86_64 := -lZydis

# Another compiler, or other flags, may warn of what these do not, and must still build.
TESTED_COMPILERS := 12 14.0.6
werror_for = $(if $(filter $(TESTED_COMPILERS),$(shell $(1) -dumpversion 2>/dev/null)),-Werror)
WERROR := $(if $(filter file,$(origin CFLAGS)),$(call werror_for,$(CC)))

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
ALL_CPPFLAGS = -std=gnu11 -D_GNU_SOURCE $(MACHINE_FLAG) -DTHPROF_VERSION='"$(VERSION)"' -I. \
	-isystem $(BUILD)/generated $(CPPFLAGS)
ALL_CFLAGS = $(WARNINGS) $(HARDENING) -fPIE -pthread $(CFLAGS)
# lib/base/budget.c has to see what is freed.
ALL_LDFLAGS = -pie -Wl,-z,relro,-z,now -Wl,--as-needed -Wl,--wrap=free $(LDFLAGS)

LIB_LIBS := -lzstd -lz -ljansson -liberty -lm
DAEMON_LIBS := -lbpf -lelf -lcap -lseccomp -lsystemd -llzma $(MACHINE_LIBS_$(MACHINE))
CLI_LIBS := -ldw -lelf -lncursesw -ltinfo

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
machine_sources = $(filter-out $(1)/elf/arch/%,$(call sources,$(1))) \
	$(call sources,$(1)/elf/arch/$(MACHINE))
LIB_SOURCES := $(call machine_sources,lib)
DAEMON_SOURCES := $(call machine_sources,daemon)
CLI_SOURCES := $(call sources,cli)

# What a unit test or a fuzzer is linked with.
PRODUCT_ARCHIVES := $(BUILD)/cli.a $(BUILD)/daemon.a $(BUILD)/lib.a
PRODUCT_LIBS = $(CLI_LIBS) $(DAEMON_LIBS) $(LIB_LIBS)

MAKEFLAGS += --no-print-directory

# A recipe starts with $(call step,WORD), which makes the target's folder and prints a short line.
# "make V=1" prints the commands instead, and "make -s" neither.
LETTER_FLAGS := $(filter-out -%,$(firstword $(MAKEFLAGS)))
say = $(if $(filter 1,$(V))$(findstring s,$(LETTER_FLAGS)),:,printf '  %-8s%s\n' $(1) $(2))
step = @$(call say,$(1),$@) && mkdir -p $(@D)
ifneq ($(V),1)
.SILENT:
endif

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/thprofctl $(BUILD)/thprofd

$(BUILD)/%.o: %.c debian/changelog
	$(call step,CC)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c $< -o $@

# Archives, so that a test or a fuzzer links only the objects that it uses.
$(BUILD)/lib.a: $(call objects,$(LIB_SOURCES))
$(BUILD)/daemon.a: $(call objects,$(filter-out daemon/main.c,$(DAEMON_SOURCES)))
$(BUILD)/cli.a: $(call objects,$(filter-out cli/main.c,$(CLI_SOURCES)))
$(BUILD)/%.a:
	$(call step,AR)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/thprofd: $(BUILD)/daemon/main.o $(BUILD)/daemon.a $(BUILD)/lib.a
	$(call step,LD)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) $^ $(DAEMON_LIBS) $(LIB_LIBS) -o $@

$(BUILD)/thprofctl: $(BUILD)/cli/main.o $(BUILD)/cli.a $(BUILD)/lib.a
	$(call step,LD)
	$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) $^ $(CLI_LIBS) $(LIB_LIBS) -o $@

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk)) $(sort $(wildcard mk/runtimes/*.mk))
-include $(shell find $(addprefix $(BUILD)/,lib daemon cli tests) -name '*.d' 2>/dev/null)

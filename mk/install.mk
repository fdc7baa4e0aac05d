# "make install" and "make uninstall", with DESTDIR and PREFIX.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SBINDIR ?= $(PREFIX)/sbin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
ZSHDIR ?= $(DATADIR)/zsh/site-functions
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d

# Each entry is SOURCE:DESTINATION.
if_present = $(foreach source,$(wildcard $(1)),$(source):$(2))
INSTALL_PROGRAMS = $(BUILD)/thprofctl:$(BINDIR)/thprofctl $(BUILD)/thprofd:$(SBINDIR)/thprofd
INSTALL_UNITS = $(foreach unit,$(wildcard systemd/*.service),$(unit):$(UNITDIR)/$(notdir $(unit)))
INSTALL_DATA = systemd/thprof.sysusers:$(SYSUSERSDIR)/thprof.conf \
	systemd/thprofd.conf.example:$(DATADIR)/doc/thprof/thprofd.conf.example \
	systemd/push.conf.example:$(DATADIR)/doc/thprof/push.conf.example \
	$(foreach page,$(wildcard man/*.[1-8]), \
		$(page):$(MANDIR)/man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
	$(call if_present,completions/*.bash,$(DATADIR)/bash-completion/completions/thprofctl) \
	$(call if_present,completions/*.zsh completions/_*,$(ZSHDIR)/_thprofctl) \
	$(call if_present,completions/*.fish,$(DATADIR)/fish/vendor_completions.d/thprofctl.fish)

source_of = $(firstword $(subst :, ,$(1)))
destination_of = "$(DESTDIR)$(lastword $(subst :, ,$(1)))"

define install_file
@$(call say,INSTALL,$(call destination_of,$(2)))
install -D -m $(1) $(call source_of,$(2)) $(call destination_of,$(2))

endef

# Not empty when the files go into this machine's own tree, and its systemd is ours to command.
LIVE_SYSTEMD = $(if $(DESTDIR),,$(and $(wildcard /run/systemd/system),$(filter 0,$(shell id -u))))

.PHONY: install uninstall

install: $(BUILD)/thprofctl $(BUILD)/thprofd
	$(foreach entry,$(INSTALL_PROGRAMS),$(call install_file,755,$(entry)))
	$(foreach entry,$(INSTALL_UNITS) $(INSTALL_DATA),$(call install_file,644,$(entry)))
	sed -i -e 's|=/usr/sbin/thprof|=$(SBINDIR)/thprof|;t' -e 's|=/usr/bin/thprof|=$(BINDIR)/thprof|' \
		$(foreach entry,$(INSTALL_UNITS),$(call destination_of,$(entry)))
	$(if $(LIVE_SYSTEMD),systemd-sysusers $(SYSUSERSDIR)/thprof.conf && systemctl daemon-reload)

# The user thprof and the state in /var/lib/thprof stay.
uninstall:
	-$(if $(LIVE_SYSTEMD),systemctl disable --now thprof-push.service thprofd.service)
	rm -f $(foreach entry,$(INSTALL_PROGRAMS) $(INSTALL_UNITS) $(INSTALL_DATA), \
		$(call destination_of,$(entry)))
	$(if $(LIVE_SYSTEMD),systemctl daemon-reload)

# `make install` and `make deb`. The command finds its parts in ../lib/baretrace from wherever it is.

PREFIX ?= /usr/local
INSTALLED_PARTS := $(addprefix $(BUILD)/,baretrace.efi kernel.elf vdso.so stub.efi vpmu.so)
MANUAL_PATH     := share/man/man1/baretrace.1
COMPLETION_PATH := share/bash-completion/completions/baretrace

$(BUILD)/baretrace.1: $(BUILD)/baretrace
	$(call step,GEN) $< help --man >$@

$(BUILD)/baretrace.bash: $(BUILD)/baretrace
	$(call step,GEN) $< help --completion >$@

all: $(BUILD)/baretrace.1 $(BUILD)/baretrace.bash

.PHONY: install uninstall deb
install uninstall: root = $(DESTDIR)$(PREFIX)

install: all
	install -D -m 755 -t "$(root)/bin" $(BUILD)/baretrace
	install -D -m 644 -t "$(root)/lib/baretrace" $(INSTALLED_PARTS)
	install -D -m 755 -t "$(root)/lib/baretrace" $(BUILD)/self-test.elf
	install -D -m 644 $(BUILD)/baretrace.1 "$(root)/$(MANUAL_PATH)"
	install -D -m 644 $(BUILD)/baretrace.bash "$(root)/$(COMPLETION_PATH)"
	install -D -m 644 -t "$(root)/share/doc/baretrace" $(wildcard README.md) LICENSE
	install -D -m 644 -t "$(root)/share/doc/baretrace/docs" docs/*.md
	install -D -m 644 -t "$(root)/share/doc/baretrace/docs/images" docs/images/*
	install -D -m 644 -t "$(root)/share/doc/baretrace/examples" $(wildcard examples/*.c examples/*.h examples/*.lua examples/*.py examples/*.yaml)

uninstall:
	rm -f "$(root)/bin/baretrace" "$(root)/$(MANUAL_PATH)" "$(root)/$(COMPLETION_PATH)"
	rm -rf "$(root)/lib/baretrace" "$(root)/share/doc/baretrace"

DEB_FOLDER ?= $(BUILD)

deb:
	@scripts/install-packages build package
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@MAKE='$(MAKE)' scripts/build-deb "$(DEB_FOLDER)"

# Everything built goes under build/. Each part's rules are in the rules.mk beside its source.

BUILD  := build
PYTHON ?= /usr/bin/python3
JOBS   ?= $(shell nproc)
ifeq ($(origin CC),default)
CC := gcc
endif

WARNINGS := -Wall -Wextra -Werror -Wconversion -Wsign-conversion -Wshadow -Wstrict-prototypes \
            -Wmissing-prototypes -Wvla -Wundef -Wformat=2
COMMON_FLAGS := -std=gnu11 -I. -g -ffile-prefix-map=$(CURDIR)=.
DEPENDENCY_FLAGS := -MMD -MP

# $(call sources,FOLDERS,PATTERN)
sources = $(sort $(shell find $(wildcard $(1)) /dev/null -name '$(2)'))

# Prints one short line for a step; `make V=1` prints the commands instead.
step = $(if $(V),,@printf '  %-7s %s\n' $(1) $@;) mkdir -p $(@D);

.DELETE_ON_ERROR:
.PHONY: all clean
all:

include $(wildcard core/rules.mk boot/rules.mk boot/*/rules.mk)
include $(wildcard host/rules.mk host/*/rules.mk host/cli/*/rules.mk examples/rules.mk)
include $(wildcard tests/rules.mk tests/*/rules.mk scripts/*.mk)

clean:
	rm -rf $(BUILD)

-include $(call sources,$(BUILD)/obj,*.d)

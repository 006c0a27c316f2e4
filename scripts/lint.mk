# `make lint` checks everything; `make lint ONLY='host/trace lib'` those folders or files alone.

ONLY ?= arch boot core drivers examples host lib tests scripts
LINTED_C := $(call sources,$(ONLY),*.c)
FORMATTED := $(LINTED_C) $(call sources,$(ONLY),*.h) $(call sources,$(ONLY),*.cpp)

TIDY_FLAGS = $(HOST_FLAGS)
$(addprefix $(BUILD)/lint/,arch/% core/% drivers/%): \
    TIDY_FLAGS = $(COMMON_FLAGS) -I$(BUILD)/generated -ffreestanding
$(BUILD)/lint/examples/%: TIDY_FLAGS = $(COMMON_FLAGS)
$(BUILD)/lint/tests/kernel/% $(BUILD)/lint/tests/fuzz/job_format.ok: TIDY_FLAGS += $(ON_HOST_FLAGS)
$(BUILD)/lint/core/linux/syscall.ok: $(BUILD)/generated/syscall_names.inc
$(BUILD)/lint/boot/% $(BUILD)/lint/tests/firmware/%: TIDY_FLAGS = $(COMMON_FLAGS) $(EFI_HEADER_FLAGS) -ffreestanding -fshort-wchar
$(BUILD)/lint/tests/unit/test_reported_machines.ok: TIDY_FLAGS += $(EFI_HEADER_FLAGS)

# At its default of 225,000 steps a function, the path analyzer would take half of CI's time.
ANALYZER_STEPS ?= 10000
ANALYZER_FLAGS := -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_STEPS)

$(BUILD)/lint/%.ok: %.c .clang-tidy
	$(call step,TIDY) clang-tidy --quiet $< -- $(TIDY_FLAGS) $(ANALYZER_FLAGS) \
	    2>$@.log || { cat $@.log; exit 1; }
	@$(CC) $(TIDY_FLAGS) -MM -MP -MT $@ $< -MF $@.d && touch $@

-include $(call sources,$(BUILD)/lint,*.d)

.PHONY: lint tidy format
tidy: $(LINTED_C:%.c=$(BUILD)/lint/%.ok)

lint:
	@scripts/install-packages build lint
	@clang-format --dry-run --Werror $(FORMATTED) </dev/null
	$(PYTHON) -m flake8 . scripts/check-includes
	scripts/check-includes
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@$(MAKE) --no-print-directory -k -j$(JOBS) tidy

format:
	@clang-format -i $(FORMATTED)

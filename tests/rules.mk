# Unit tests run on the host under the sanitizers; system tests boot QEMU.

SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# Kernel files that touch no machine state, so that unit tests and fuzzers can link them.
PORTABLE_KERNEL_SOURCES := $(wildcard drivers/acpi.c drivers/acpi_serial.c core/capture/ring.c core/linux/elf_image.c)
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(call sources,tests/unit,*.c))
TESTED_SOURCES := $(filter-out host/cli/main.c,$(HOST_SOURCES)) $(PORTABLE_KERNEL_SOURCES)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))

$(BUILD)/obj/sanitized/%.o: %.c
	$(call step,CC) $(CC) $(HOST_FLAGS) $(DEPENDENCY_FLAGS) $(SANITIZE) -Wall -c $< -o $@

$(BUILD)/obj/sanitized/tests/unit/test_reported_machines.o: HOST_FLAGS += $(EFI_HEADER_FLAGS)

$(BUILD)/unit/tested.a: $(patsubst %.c,$(BUILD)/obj/sanitized/%.o,$(TESTED_SOURCES) $(UNIT_SUPPORT))
	$(call step,AR) rm -f $@; $(AR) qcs $@ $^

$(UNIT_TESTS): $(BUILD)/unit/%: $(BUILD)/obj/sanitized/tests/unit/%.o $(BUILD)/unit/tested.a
	$(call step,LINK) $(CC) $(SANITIZE) $^ $(HOST_LIBS) -lcmocka -o $@

PYTEST := PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -q -n $(JOBS)

.PHONY: test test-full test-unit test-system
test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

test-system: all
	$(PYTEST) -m 'not full'

test:
	@scripts/install-packages build run test
	@$(MAKE) --no-print-directory -j$(JOBS) all $(UNIT_TESTS) test-fuzz
	@$(MAKE) --no-print-directory test-unit test-system

test-full: test
	@scripts/install-packages test-full
	$(PYTEST) -m full
	$(PYTHON) -B tests/system/qemu_machine.py $(PYTEST) -m 'not full'

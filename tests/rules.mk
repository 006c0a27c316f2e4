# Unit tests run on the host under the sanitizers; system tests boot QEMU.

# No test or benchmark may reach a server of the user's.
unexport DEBUGINFOD_URLS

SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# Kernel files that touch no machine state, so that unit tests and fuzzers can link them.
PORTABLE_KERNEL_SOURCES := $(wildcard drivers/acpi.c drivers/acpi_serial.c core/capture/ring.c core/linux/elf_image.c)
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(call sources,tests/unit,*.c))
TESTED_SOURCES := $(filter-out host/cli/main.c,$(HOST_SOURCES)) $(PORTABLE_KERNEL_SOURCES)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))

# These tests run the kernel's own allocators, on memory and a CPU that tests/kernel/machine.c fakes.
KERNEL_TESTS := $(patsubst tests/kernel/%.c,$(BUILD)/unit/%,$(wildcard tests/kernel/test_*.c))
KERNEL_TESTED_SOURCES := core/memory/pages.c core/memory/heap.c core/space/areas.c core/base/job.c \
    core/space/content.c core/sched/timer.c core/linux/signal/queue.c tests/kernel/machine.c
ON_HOST_FLAGS := -ffreestanding -include tests/kernel/on_host.h

$(BUILD)/obj/on_host/%.o: %.c
	$(call step,CC) $(CC) $(HOST_FLAGS) $(ON_HOST_FLAGS) $(DEPENDENCY_FLAGS) $(SANITIZE) -Wall -c $< -o $@

$(KERNEL_TESTS): $(BUILD)/unit/%: $(BUILD)/obj/on_host/tests/kernel/%.o \
                 $(KERNEL_TESTED_SOURCES:%.c=$(BUILD)/obj/on_host/%.o)
	$(call step,LINK) $(CC) $(SANITIZE) $^ -lcmocka -o $@

$(BUILD)/obj/sanitized/%.o: %.c
	$(call step,CC) $(CC) $(HOST_FLAGS) $(DEPENDENCY_FLAGS) $(SANITIZE) -Wall -c $< -o $@

$(BUILD)/obj/sanitized/tests/unit/test_reported_machines.o: HOST_FLAGS += $(EFI_HEADER_FLAGS)

# The host takes its CRC from zlib, and this test holds the kernel's to that.
$(BUILD)/unit/test_wire: $(BUILD)/obj/sanitized/lib/crc32.o

$(BUILD)/unit/tested.a: $(patsubst %.c,$(BUILD)/obj/sanitized/%.o,$(TESTED_SOURCES) $(UNIT_SUPPORT))
	$(call step,AR) rm -f $@; $(AR) qcs $@ $^

$(UNIT_TESTS): $(BUILD)/unit/%: $(BUILD)/obj/sanitized/tests/unit/%.o $(BUILD)/unit/tested.a
	$(call step,LINK) $(CC) $(SANITIZE) $(filter %.o,$^) $(filter %.a,$^) $(HOST_LIBS) \
	    -lcmocka -o $@

PYTEST := PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -q -n $(JOBS)

.PHONY: test test-full test-unit test-system
test-unit test-fuzz: export XDG_CACHE_HOME := $(abspath $(BUILD))/cache
test-unit: $(UNIT_TESTS) $(KERNEL_TESTS)
	@set -e; for test in $^; do $$test; done

test-system: all
	$(PYTEST) -m 'not full' --durations=20

test:
	@scripts/install-packages build run test
	@$(MAKE) --no-print-directory -j$(JOBS) all $(UNIT_TESTS) $(KERNEL_TESTS) test-fuzz
	@$(MAKE) --no-print-directory test-unit test-system

test-full: test
	@scripts/install-packages test-full
	$(PYTEST) -m full --durations=20
	$(PYTHON) -B tests/system/qemu_machine.py $(PYTEST) -m 'not full'

# An application that makes OVMF behave as some boards' firmware does.

AWKWARD_SOURCES := $(wildcard tests/firmware/*.c tests/firmware/*.asm)

$(BUILD)/awkward.efi: $(patsubst %,$(BUILD)/obj/efi/%.o,$(basename $(AWKWARD_SOURCES)))
	$(call step,EFI) $(call link_efi,$^ $(call efi_file,libefi.a))

test-system: $(BUILD)/awkward.efi

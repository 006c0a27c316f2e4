# An application that makes OVMF behave as some boards' firmware does.

$(BUILD)/awkward.efi: $(BUILD)/obj/efi/tests/firmware/awkward.o \
                      $(BUILD)/obj/efi/tests/firmware/paging.o
	$(call step,EFI) $(call link_efi,$^ $(call efi_file,libefi.a))

test-system: $(BUILD)/awkward.efi

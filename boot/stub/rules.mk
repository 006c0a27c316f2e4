# The stub holds no absolute address, so it needs neither relocations nor gnu-efi's start-up code.

STUB_FLAGS := $(COMMON_FLAGS) -isystem /usr/include/efi -isystem /usr/include/efi/x86_64 \
              -DGNU_EFI_USE_MS_ABI -ffreestanding -fshort-wchar -fpie -mno-red-zone \
              -mgeneral-regs-only -fno-stack-protector -fcf-protection=none \
              -fno-asynchronous-unwind-tables -fno-ident -g0 -Os

$(BUILD)/obj/stub/stub.o: boot/stub/stub.c
	$(call step,CC) $(CC) $(STUB_FLAGS) $(WARNINGS) $(DEPENDENCY_FLAGS) -c $< -o $@

# With no time stamp, a rebuild keeps the saved machines valid.
$(BUILD)/stub.efi: $(BUILD)/obj/stub/stub.o
	$(call step,LINK) $(LD) -m i386pep --subsystem 10 --no-insert-timestamp -s -e efi_main \
		-b elf64-x86-64 $< -o $@

all: $(BUILD)/stub.efi

# The UEFI loader, with the kernel inside it: build/baretrace.efi.

EFI_HEADER_FLAGS := -isystem /usr/include/efi -isystem /usr/include/efi/x86_64 -DGNU_EFI_USE_MS_ABI
EFI_FLAGS := $(BARE_FLAGS) $(EFI_HEADER_FLAGS) -fpie -fshort-wchar -fno-asynchronous-unwind-tables
EFI_FOLDERS := /usr/lib /usr/lib64 /usr/lib64/gnuefi /usr/lib/gnuefi /usr/lib/gnuefi/x64
efi_file = $(firstword $(wildcard $(addsuffix /$(1),$(EFI_FOLDERS))) $(1))

LOADER_OBJECTS := $(patsubst %,$(BUILD)/obj/efi/%.o, \
                    $(basename $(wildcard boot/*.c boot/*.asm) arch/string.c lib/crc32.c \
                               lib/wire/frame.c lib/wire/message.c))

# $(call link_efi,OBJECTS) makes the application $@. Since gnu-efi 3.0.18 the start-up code calls
# _entry, which would bring in a library that we do not use, with a memcpy of its own.
link_efi = $(LD) -shared -Bsymbolic -nostdlib -z nocombreloc -z noexecstack --no-undefined \
               -T $(call efi_file,elf_x86_64_efi.lds) $(call efi_file,crt0-efi-x86_64.o) $(1) \
               $(call efi_file,libgnuefi.a) --defsym=_entry=efi_main -o $@.so && \
           objcopy -j .text -j .rodata -j .data -j .dynamic -j .rela -j .reloc \
               --strip-all --output-target efi-app-x86_64 $@.so $@ && rm $@.so

$(BUILD)/obj/efi/%.o: %.c
	$(call step,CC) $(CC) $(EFI_FLAGS) $(WARNINGS) $(DEPENDENCY_FLAGS) -c $< -o $@

$(BUILD)/obj/efi/%.o: %.asm $(BUILD)/kernel.bin
	$(call step,NASM) $(ASSEMBLE) $< -o $@

$(BUILD)/baretrace.efi: $(LOADER_OBJECTS)
	$(call step,EFI) export SOURCE_DATE_EPOCH=0; $(call link_efi,$^)

all: $(BUILD)/baretrace.efi

# The kernel and its vDSO. The user's CFLAGS are for the host and do not apply here.

BARE_FLAGS := $(COMMON_FLAGS) -O2 -ffreestanding -fno-stack-protector -fcf-protection=none \
              -mno-red-zone -mgeneral-regs-only -fno-strict-aliasing -U_FORTIFY_SOURCE

# The sampler walks ring 0 by frame pointers, and knows a prologue by its first instruction.
WALKABLE_FLAGS := -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-shrink-wrap \
                  -fno-schedule-insns2 -fno-optimize-sibling-calls

KERNEL_FLAGS := $(BARE_FLAGS) $(WALKABLE_FLAGS) -I$(BUILD)/generated -fno-pie -mcmodel=kernel \
                -fno-asynchronous-unwind-tables -ffunction-sections -Wframe-larger-than=12288

VDSO_SOURCE := core/linux/vdso/vdso.c
KERNEL_SOURCES := $(filter-out $(VDSO_SOURCE),$(call sources,arch core drivers lib,*.c)) \
                  $(call sources,arch core,*.asm)
KERNEL_OBJECTS := $(patsubst %,$(BUILD)/obj/kernel/%.o,$(basename $(KERNEL_SOURCES)))
ASSEMBLE := nasm -f elf64 -g -F dwarf -Werror -I$(BUILD)/

$(BUILD)/obj/kernel/%.o: %.c core/rules.mk
	$(call step,CC) $(CC) $(KERNEL_FLAGS) $(WARNINGS) $(DEPENDENCY_FLAGS) -c $< -o $@

$(BUILD)/obj/kernel/%.o: %.asm
	$(call step,NASM) $(ASSEMBLE) $< -o $@

$(BUILD)/kernel.elf: linker.ld $(KERNEL_OBJECTS)
	$(call step,LINK) $(LD) -T $^ --build-id=sha1 --gc-sections -z max-page-size=4096 \
	    -z noexecstack -o $@

$(BUILD)/kernel.bin: $(BUILD)/kernel.elf
	$(call step,OBJCOPY) objcopy -O binary $< $@

$(BUILD)/vdso.so: $(VDSO_SOURCE) core/linux/vdso/vdso.ld core/linux/vdso/data.h
	$(call step,CC) $(CC) $(BARE_FLAGS) $(WALKABLE_FLAGS) $(WARNINGS) -fPIC -shared -nostdlib \
	    -Wl,-T,core/linux/vdso/vdso.ld,-soname,linux-vdso.so.1,--hash-style=both \
	    -Wl,--build-id=sha1,--eh-frame-hdr,-z,max-page-size=4096,--no-undefined $< -o $@

$(BUILD)/vdso.stripped: $(BUILD)/vdso.so
	$(call step,OBJCOPY) objcopy --strip-all $< $@

$(BUILD)/vdso.unwind: $(BUILD)/unwind_table $(BUILD)/vdso.stripped
	$(call step,UNWIND) $< <$(BUILD)/vdso.stripped >$@

$(BUILD)/obj/kernel/core/linux/vdso/image.o: $(BUILD)/vdso.stripped $(BUILD)/vdso.unwind

# Names for the syscalls that we lack, from the system's own list.
$(BUILD)/generated/syscall_names.inc:
	$(call step,NAMES) echo '#include <asm/unistd_64.h>' | $(CC) -E -dM - | \
	    sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' | sort >$@

$(BUILD)/obj/kernel/core/linux/syscall.o: $(BUILD)/generated/syscall_names.inc

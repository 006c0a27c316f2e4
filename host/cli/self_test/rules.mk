# The program that `baretrace self-test` runs.

$(BUILD)/self-test.elf: host/cli/self_test/program.asm
	$(call step,NASM) nasm -f elf64 -Werror $< -o $@.o && $(LD) -z noexecstack $@.o -o $@ && rm $@.o

all: $(BUILD)/self-test.elf

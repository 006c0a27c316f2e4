# Our unwinder, for gdb to compare with its own.

$(BUILD)/walk_stopped: $(patsubst %.c,$(BUILD)/obj/host/%.o,tests/unwind/walk_stopped.c $(TABLE_COMPILER_SOURCES))
	$(call step,LINK) $(CC) $(LDFLAGS) $^ $(HOST_LIBS) -o $@

test-system: $(BUILD)/walk_stopped

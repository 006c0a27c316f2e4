# Our PT decoder beside libipt. The system tests run it on the traces that they leave.

PT_JUDGE_SOURCES := tests/pt/judge.c tests/pt/main.c $(filter-out host/cli/%,$(HOST_SOURCES))

$(BUILD)/pt_judge: $(PT_JUDGE_SOURCES:%.c=$(BUILD)/obj/host/%.o)
	$(call step,LINK) $(CC) $(LDFLAGS) $^ $(HOST_LIBS) -o $@

test-system: $(BUILD)/pt_judge

PT_TEST_OBJECTS := tests/pt/judge.o tests/pt/made_up.o

$(BUILD)/fuzz/pt_decoder: $(PT_TEST_OBJECTS:%=$(BUILD)/obj/fuzz/%)
$(BUILD)/unit/test_pt_shortcut: $(PT_TEST_OBJECTS:%=$(BUILD)/obj/sanitized/%)

# The virtual PMU. It links against nothing: QEMU supplies its symbols when it loads the plugin.

# Vector code that joins neighbouring counts stalls on each block's separate stores to them.
VPMU_FLAGS := $(HOST_FLAGS) -O2 -fno-tree-vectorize -flto=auto -fPIC -fno-plt -fvisibility=hidden

$(BUILD)/obj/vpmu/%.o: host/vpmu/%.c
	$(call step,CC) $(CC) $(VPMU_FLAGS) $(WARNINGS) $(DEPENDENCY_FLAGS) -c $< -o $@

$(BUILD)/vpmu.so: $(patsubst host/vpmu/%.c,$(BUILD)/obj/vpmu/%.o,$(call sources,host/vpmu,*.c))
	$(call step,LINK) $(CC) $(VPMU_FLAGS) $(LDFLAGS) -shared $^ -o $@

all: $(BUILD)/vpmu.so

# The baretrace command.

HOST_FLAGS := $(COMMON_FLAGS) -D_GNU_SOURCE -pthread
HOST_LIBS  := -ldw -lelf -lipt -lZydis -lpfm -liberty -lzstd -llzma -lz -lxxhash -lcjson -lm -pthread
CFLAGS     ?= -O2

LIB_SOURCES  := $(filter-out lib/crc32.c,$(call sources,lib,*.c))
VPMU_TABLES  := host/vpmu/profile.c host/vpmu/counters/events.c
HOST_SOURCES := $(filter-out host/vpmu/%,$(call sources,host,*.c)) $(VPMU_TABLES) $(LIB_SOURCES)

$(BUILD)/obj/host/%.o: %.c
	$(call step,CC) $(CC) $(HOST_FLAGS) $(WARNINGS) $(DEPENDENCY_FLAGS) $(CFLAGS) -c $< -o $@

$(BUILD)/baretrace: $(HOST_SOURCES:%.c=$(BUILD)/obj/host/%.o)
	$(call step,LINK) $(CC) $(LDFLAGS) $^ $(HOST_LIBS) -o $@

TABLE_COMPILER_SOURCES := $(filter host/elf/% host/util/% lib/%,$(HOST_SOURCES))

$(BUILD)/unwind_table: $(patsubst %.c,$(BUILD)/obj/host/%.o,scripts/unwind_table.c $(TABLE_COMPILER_SOURCES))
	$(call step,LINK) $(CC) $(LDFLAGS) $^ $(HOST_LIBS) -o $@

all: $(BUILD)/baretrace

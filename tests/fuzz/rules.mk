# Each tests/fuzz/NAME.c is a libFuzzer target; tests/fuzz/seeds/NAME/ may hold inputs to start from.
#
#   make fuzz [FUZZ_SECONDS=600]    every target in turn, keeping what it learns in build/fuzz/
#   make fuzz-NAME                  one of them
#   make test-fuzz                  a short run of each, the same every time; part of `make test`

FUZZ_CC      ?= clang
FUZZ_SECONDS ?= 600
FUZZ_RUNS    ?= 2000
FUZZ_FLAGS   := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all

# A seed is not enough: compared pointers, loop counts and timing would steer the search too.
REPEATABLE := -seed=1 -use_cmp=0 -use_counters=0 -use_memmem=0 -entropic=0 -reload=0

FUZZ_NAMES := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZERS    := $(FUZZ_NAMES:%=$(BUILD)/fuzz/%)

$(BUILD)/obj/fuzz/%.o: %.c
	$(call step,CC) $(FUZZ_CC) $(HOST_FLAGS) $(DEPENDENCY_FLAGS) $(FUZZ_FLAGS) \
	    -fsanitize=fuzzer-no-link -c $< -o $@

# It takes the kernel's own files. What they call only once a job runs is left out of the link.
JOB_SOURCES := core/base/job.c core/run/intake.c core/linux/strings.c core/linux/fs/host_replies.c \
    core/linux/fs/host_request.c core/linux/fs/jit_files.c \
    core/linux/fs/node.c core/space/content.c core/capture/capture.c core/capture/disturbance.c \
    core/capture/ibs.c core/capture/python.c core/capture/stopwatch.c core/capture/ticker.c \
    core/capture/branches.c core/capture/off_cpu.c core/capture/software_events.c \
    core/capture/cpu_control.c core/capture/energy.c \
    $(wildcard core/capture/counters/*.c core/capture/probes/*.c core/capture/pt/*.c)
JOB_OBJECTS := $(JOB_SOURCES:%.c=$(BUILD)/obj/fuzz/%.o)
$(JOB_OBJECTS) $(BUILD)/obj/fuzz/tests/fuzz/job_format.o: FUZZ_FLAGS += $(ON_HOST_FLAGS)
$(BUILD)/fuzz/job_format: $(JOB_OBJECTS)
$(BUILD)/fuzz/job_format: FUZZ_LINK_FLAGS := -no-pie -Wl,--unresolved-symbols=ignore-all,-z,lazy

FUZZED_SOURCES := $(filter-out host/cli/%,$(TESTED_SOURCES)) tests/unit/firmware_image.c \
    tests/unit/fake_python.c

$(BUILD)/fuzz/tested.a: $(FUZZED_SOURCES:%.c=$(BUILD)/obj/fuzz/%.o)
	$(call step,AR) rm -f $@; $(AR) qcs $@ $^

$(FUZZERS): $(BUILD)/fuzz/%: $(BUILD)/obj/fuzz/tests/fuzz/%.o $(BUILD)/fuzz/tested.a
	$(call step,LINK) $(FUZZ_CC) $(FUZZ_FLAGS) $(FUZZ_LINK_FLAGS) -fsanitize=fuzzer \
	    $(filter %.o,$^) $(filter %.a,$^) $(HOST_LIBS) -o $@

# $(call fuzz,CORPUS,OPTIONS) runs the target $*. An input that fails is saved beside it.
fuzz = mkdir -p $(1); $< -close_fd_mask=3 -timeout=60 -malloc_limit_mb=512 \
       -artifact_prefix=$<- $(2) $(1) $(wildcard tests/fuzz/seeds/$*)

.PHONY: fuzz test-fuzz $(FUZZ_NAMES:%=fuzz-%) $(FUZZ_NAMES:%=test-fuzz-%)
fuzz: $(FUZZ_NAMES:%=fuzz-%)
test-fuzz: $(FUZZ_NAMES:%=test-fuzz-%)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: $(BUILD)/fuzz/%
	$(call fuzz,$<.corpus,-max_total_time=$(FUZZ_SECONDS))

$(FUZZ_NAMES:%=test-fuzz-%): test-fuzz-%: $(BUILD)/fuzz/%
	@rm -rf $<.short; $(call fuzz,$<.short,$(REPEATABLE) -runs=$(FUZZ_RUNS)) 2>$<.log || \
	    { cat $<.log; exit 1; }
	@echo "fuzzed $*: $$(tail -n 1 $<.log)"

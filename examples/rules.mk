# The programs of docs/examples.md, built as a distribution would: optimised, with no frame pointers.

EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

$(EXAMPLES): $(BUILD)/%: %.c
	$(call step,CC) $(CC) $(COMMON_FLAGS) $(WARNINGS) -pthread -O2 $< -o $@

all: $(EXAMPLES)

DEMO_FOLDER ?= $(BUILD)

.PHONY: demo
demo:
	@scripts/install-packages build run demo
	@$(MAKE) --no-print-directory -j$(JOBS) all
	$(BUILD)/baretrace record -F 4999 -o $(DEMO_FOLDER)/demo.data -- $(BUILD)/examples/word_count
	$(BUILD)/baretrace report -i $(DEMO_FOLDER)/demo.data --stdio --top 8
	$(BUILD)/baretrace export -i $(DEMO_FOLDER)/demo.data --no-inline -o $(DEMO_FOLDER)/demo.svg
	@echo "Open $(DEMO_FOLDER)/demo.svg in a browser. docs/examples.md explains what it shows."

# `make bench` prints the whole table; `make bench ONLY='samples report'` those groups alone.

$(BUILD)/bench/empty.efi: $(BUILD)/obj/efi/tests/bench/empty.o
	$(call step,EFI) $(call link_efi,$^)

$(BUILD)/lint/tests/bench/empty.ok: TIDY_FLAGS = $(COMMON_FLAGS) $(EFI_HEADER_FLAGS) -ffreestanding

.PHONY: bench
bench:
	@scripts/install-packages build run test bench
	@$(MAKE) --no-print-directory -j$(JOBS) all $(BUILD)/bench/empty.efi
	@PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests/system $(PYTHON) tests/bench/bench.py \
	    $(if $(filter command line,$(origin ONLY)),$(ONLY))

BENCH_PROGRAMS += $(BUILD)/tests/bench/screen_load

$(BUILD)/tests/bench/screen_load: $(call probe_objects,tests/bench/screen_load.c) $(LIBPIPETOP)
	$(call link_program,$(WITH_LIBPIPETOP))

PRODUCTS += $(PROBE_DIR)/pipetop-demo

$(PROBE_DIR)/pipetop-demo: $(call probe_objects,examples/demo/demo.c) $(LIBPIPETOP)
	$(call link_program,$(WITH_LIBPIPETOP))

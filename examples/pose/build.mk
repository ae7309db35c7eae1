# A program with tracepoints of its own. It links to LTTng-UST alone.
PRODUCTS += $(BUILD)/examples/pose

$(BUILD)/examples/pose: $(call probe_objects,examples/pose/pose.c)
	$(call link_program,$(UST_LIBS))

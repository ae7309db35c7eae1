GST_SCENARIO := tests/programs/gstreamer/scenario

ifneq ($(call pkg_exists,gstreamer-1.0),)
TEST_PROGRAMS += $(BUILD)/$(GST_SCENARIO)

$(BUILD)/$(GST_SCENARIO): $(call probe_objects,$(GST_SCENARIO).c)
	$(call link_program,$(call pkg,--libs,gstreamer-1.0))
else
UNBUILT += $(GST_SCENARIO).c
endif

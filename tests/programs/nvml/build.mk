# A stand-in for NVIDIA's library, for tests to put on LD_LIBRARY_PATH.
TEST_PROGRAMS += $(BUILD)/tests/nvml/libnvidia-ml.so.1

$(BUILD)/tests/nvml/libnvidia-ml.so.1: $(BUILD)/pic/tests/programs/nvml/stand_in.o
	$(call link_program,-shared)

# Programs for the OpenCL layer's tests and benchmark.
OPENCL_TESTS := $(BUILD)/tests/programs/opencl
OPENCV_INCLUDE ?= /usr/include/opencv4

ifeq ($(HAVE_OPENCL),yes)
TEST_PROGRAMS += $(OPENCL_TESTS)_user $(OPENCL_TESTS)_opencv

$(OPENCL_TESTS)_user: $(call probe_objects,tests/programs/opencl/user.c) $(LIBPIPETOP)
	$(call link_program,$(WITH_LIBPIPETOP) -lOpenCL)

$(OPENCL_TESTS)_opencv: tests/programs/opencl/opencv.cpp
	$(call step,CXX)
	$(Q)$(CXX) -isystem $(OPENCV_INCLUDE) -o $@ $< -lopencv_imgproc -lopencv_core
else
UNBUILT += tests/programs/opencl/user.c
endif

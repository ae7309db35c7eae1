# A program, and a library for it, built with NVIDIA's own NVTX headers.
NVTX_TESTS := $(BUILD)/tests/programs/nvtx

ifeq ($(HAVE_NVTX),yes)
TEST_PROGRAMS += $(NVTX_TESTS)_user

$(NVTX_TESTS)_library.so: $(call probe_objects,tests/programs/nvtx/library.c)
	$(call step,LINK)
	$(Q)$(CC) -shared $(CFLAGS) $(LDFLAGS) -Wl,-soname,$(@F) -o $@ $< -ldl

$(NVTX_TESTS)_user: $(call probe_objects,tests/programs/nvtx/user.c) $(NVTX_TESTS)_library.so
	$(call link_program,$(NVTX_TESTS)_library.so -Xlinker -rpath='$$ORIGIN' -ldl)
else
UNBUILT += $(wildcard tests/programs/nvtx/*.c)
endif

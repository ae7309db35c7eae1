# Each tests/programs/NAME.c becomes a program that may use libpipetop and LTTng-UST.
# Programs that need more live in a folder below, with a build.mk of their own.
TEST_PROGRAMS += $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))

$(BUILD)/tests/programs/%: $(BUILD)/pic/tests/programs/%.o $(LIBPIPETOP)
	$(call link_program,$(WITH_LIBPIPETOP) $(UST_LIBS))

# FILES="a.c b.h" narrows `make format` and `make lint-c`.
CODE_DIRS := core plugins consumers views tui probes examples tests
FILES ?= $(call find_files,$(CODE_DIRS),*.[ch]) $(call find_files,$(CODE_DIRS),*.cpp)
LINTED := $(filter-out $(UNBUILT),$(filter %.c,$(FILES)))
SHIPPED := $(filter-out tests/%,$(LINTED))
PYTHON_SOURCES := $(call find_files,probes scripts examples screenshots,*.py)
SHELL_SCRIPTS := $(shell grep -rlE '^\#!/(usr/bin/env |bin/)(ba)?sh' .ci scripts tests packaging 2>/dev/null)
LINT_CFLAGS = $(BASE_CFLAGS) $(OPTIONAL_CFLAGS) -Iprobes/native

# The libraries' headers are the same for both machines, so the host's serve the cross compiler.
ARM64_CC ?= aarch64-linux-gnu-gcc
HOST_INCLUDE := /usr/include/$(shell $(CC) -print-multiarch)
ARM64_CFLAGS = $(subst -isystem $(HOST_INCLUDE) ,,$(LINT_CFLAGS)) -idirafter /usr/include \
	-idirafter $(HOST_INCLUDE)

$(BUILD)/lint/%.tidy: %.c .clang-tidy
	$(call step,TIDY)
	$(Q)$(CC) $(LINT_CFLAGS) -MM -MP -MT $@ -MF $@.d $<
	$(Q)clang-tidy --quiet $< -- $(LINT_CFLAGS) > $@.log 2>&1 || { cat $@.log; false; }
	$(Q)touch $@

$(BUILD)/lint/%.host.o: %.c
	$(call step,CHECK)
	$(Q)$(CC) $(LINT_CFLAGS) $(WARNINGS) -Werror -O2 -MMD -MP -c -o $@ $<

$(BUILD)/lint/%.arm64.o: %.c
	$(call step,CHECK)
	$(Q)$(ARM64_CC) $(ARM64_CFLAGS) $(WARNINGS) -Werror -MMD -MP -c -o $@ $<

.PHONY: lint lint-c lint-rest format
lint: ## Format, clang-tidy, warnings on this machine and arm64, include rules, Python, shell
	@scripts/packages install build test lint
	@$(MAKE) -j$(JOBS) lint-c lint-rest

lint-c: $(LINTED:%.c=$(BUILD)/lint/%.tidy) $(SHIPPED:%.c=$(BUILD)/lint/%.host.o) \
		$(SHIPPED:%.c=$(BUILD)/lint/%.arm64.o)
	$(Q)clang-format --dry-run --Werror $(FILES)

lint-rest: test-programs
	$(PYTHON) scripts/check_includes.py
	$(PYTHON) scripts/check_packages.py $(BUILD)
	$(PYTHON) -m flake8 tests $(PYTHON_SOURCES)
	$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy $(PYTHON_SOURCES)
	shellcheck --shell=bash $(SHELL_SCRIPTS) packaging/completion.bash

format: ## Rewrite the C sources in the project's format
	$(Q)clang-format -i $(FILES)

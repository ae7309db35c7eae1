/* A made-up machine for the device plugins: a folder as its root, and a clock that tests move. */
#pragma once

// clang-format off
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
// clang-format on

#include "plugins/devices/device_plugin.h"

struct machine {
    char root[64];
    struct sweep sweep;
    void *states[DEVICE_PLUGINS_MAX];
};

/* As root, a test runs as another user, so that permissions count. */
int machine_setup(void **state);
int machine_teardown(void **state);

#define machine_test(name) cmocka_unit_test_setup_teardown(name, machine_setup, machine_teardown)

/* Paths are below the root. Folders are made as needed. */
void machine_write(struct machine *machine, const char *path, const char *format, ...)
    PRINTF_LIKE(3, 4);
void machine_write_bytes(struct machine *machine, const char *path, const void *bytes, size_t size);
void machine_link(struct machine *machine, const char *path, const char *target);
void machine_deny(struct machine *machine, const char *path);
void machine_remove(struct machine *machine, const char *path);

/* The whole path, valid until the next call. */
const char *machine_path(struct machine *machine, const char *path);

/* /sys/class/NODE/device, as a link to /sys/devices/ADDRESS, which has that driver. */
void machine_plug(struct machine *machine, const char *node, const char *address,
                  const char *driver);

void machine_watch(struct machine *machine, int32_t pid);

/* A second later, runs every plugin but NVML's. Returns that device's sample, or NULL. */
const struct device_sample *machine_sweep(struct machine *machine, const char *id);

/* A device of the last sweep, or NULL. */
const struct device_sample *machine_device(const struct machine *machine, const char *id);

/* The part with that name, or NULL. */
const struct device_part *part_named(const struct device_sample *sample, const char *name);

/* `owner` is a sample or a part. */
#define assert_reading(owner, reading, expected)                                          \
    do {                                                                                  \
        __auto_type checked = (owner);                                                    \
        check_reading(checked ? &checked->readings[reading] : NULL, (expected), __FILE__, \
                      __LINE__);                                                          \
    } while (0)
#define assert_unknown(owner, reading) assert_false((owner)->readings[reading].valid)

/* The busy share is unknown, and the reason has those words. */
#define assert_unavailable(sample, words) check_unavailable((sample), (words), __FILE__, __LINE__)

void check_reading(const struct metric *reading, double expected, const char *file, int line);
void check_unavailable(const struct device_sample *sample, const char *words, const char *file,
                       int line);

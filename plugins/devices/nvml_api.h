/* The part of NVML's binary interface that pipetop uses, so that it builds without the CUDA kit. */
#pragma once

#include <stdint.h>

enum nvml_status {
    NVML_SUCCESS = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_NOT_FOUND = 6,
    NVML_INSUFFICIENT_SIZE = 7,
    NVML_DRIVER_NOT_LOADED = 9,
    NVML_FUNCTION_NOT_FOUND = 13,
    NVML_GPU_IS_LOST = 15,
    NVML_RESET_REQUIRED = 16,
    NVML_OPERATING_SYSTEM = 17,
    NVML_VERSION_MISMATCH = 18,
};

#define NVML_VERSION(type, number) ((uint32_t)sizeof(type) | (uint32_t)(number) << 24)

typedef struct nvml_gpu *nvml_handle;

struct nvml_utilization {
    uint32_t gpu, memory;
};

struct nvml_memory {
    uint64_t total, free, used;
};

struct nvml_memory_v2 {
    uint32_t version;
    uint64_t total, reserved, free, used;
};

struct nvml_pci {
    char legacy_address[16];
    uint32_t domain, bus, device, device_id, subsystem_id;
    char address[32];
};

struct nvml_temperature {
    uint32_t version;
    int32_t sensor, celsius;
};

/* How an entry of a process list starts. Its size depends on the call, and on the driver. */
struct nvml_process {
    uint32_t pid;
    uint64_t memory; /* all ones if unknown */
};

struct nvml_process_use {
    uint32_t pid;
    uint64_t time_us;
    uint32_t sm, memory, encoder, decoder;
};

typedef int nvml_list_fn(nvml_handle gpu, uint32_t *count, void *entries);

/* Any of these may be missing. */
struct nvml_api {
    int (*init)(void);
    int (*count)(uint32_t *count);
    int (*handle)(uint32_t index, nvml_handle *gpu);
    int (*name)(nvml_handle gpu, char *out, uint32_t size);
    int (*pci)(nvml_handle gpu, struct nvml_pci *out);
    int (*utilization)(nvml_handle gpu, struct nvml_utilization *out);
    int (*memory)(nvml_handle gpu, struct nvml_memory *out);
    int (*memory_v2)(nvml_handle gpu, struct nvml_memory_v2 *out);
    int (*encoder)(nvml_handle gpu, uint32_t *percent, uint32_t *period_us);
    int (*decoder)(nvml_handle gpu, uint32_t *percent, uint32_t *period_us);
    int (*temperature)(nvml_handle gpu, int sensor, uint32_t *celsius);
    int (*temperature_v)(nvml_handle gpu, struct nvml_temperature *out);
    int (*power)(nvml_handle gpu, uint32_t *milliwatts);
    int (*power_limit)(nvml_handle gpu, uint32_t *milliwatts);
    int (*clock)(nvml_handle gpu, int type, uint32_t *mhz);
    int (*clock_max)(nvml_handle gpu, int type, uint32_t *mhz);
    int (*clock_reasons)(nvml_handle gpu, uint64_t *mask);
    int (*mig_mode)(nvml_handle gpu, uint32_t *current, uint32_t *pending);
    int (*process_use)(nvml_handle gpu, struct nvml_process_use *out, uint32_t *count,
                       uint64_t since_us);
    nvml_list_fn *lists[2];    /* compute and graphics: entries of 24 bytes, or 32 */
    nvml_list_fn *lists_v1[2]; /* entries of 16 bytes */
};

/* Calls a function of the API, if the library has it. */
#define NVML_CALL(function, ...) ((function) ? (function)(__VA_ARGS__) : NVML_FUNCTION_NOT_FOUND)

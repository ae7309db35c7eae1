/*
 * Answers as NVML would for one GPU. Each call rereads the file named by NVML_STAND_IN, whose lines
 * are "NAME NUMBER": a call's name with the status to return, or a figure to give.
 * Results are written at byte offsets, so that the plugin's own structs are put to the test.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HANG = -1, CRASH = -2, NOT_FOUND = 6, TOO_SMALL = 7, WRONG_VERSION = 25 };

#define API(name, ...)                                            \
    __attribute__((visibility("default"))) int name(__VA_ARGS__); \
    int name(__VA_ARGS__)
#define GETTER(name, ...) API(nvmlDeviceGet##name, __attribute__((unused)) void *gpu, __VA_ARGS__)

static long long setting(const char *name, long long otherwise)
{
    const char *path = getenv("NVML_STAND_IN");
    FILE *file = path ? fopen(path, "re") : NULL;
    size_t length = strlen(name);
    char line[128];

    if (!file)
        return otherwise;
    while (fgets(line, sizeof(line), file))
        if (strncmp(line, name, length) == 0 && line[length] == ' ')
            otherwise = strtoll(line + length, NULL, 0);
    fclose(file);
    return otherwise;
}

static int status(const char *call)
{
    long long code = setting(call, 0);

    if (code == CRASH)
        raise(SIGKILL);
    if (code == HANG)
        pause();
    return (int)code;
}

static void put32(void *out, size_t offset, long long value)
{
    memcpy((char *)out + offset, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

static void put64(void *out, size_t offset, long long value)
{
    memcpy((char *)out + offset, &value, sizeof(value));
}

API(nvmlInit_v2, void)
{
    return status("Init");
}

API(nvmlDeviceGetCount_v2, uint32_t *count)
{
    *count = 1;
    return 0;
}

API(nvmlDeviceGetHandleByIndex_v2, uint32_t index, void **gpu)
{
    static char handle;

    *gpu = &handle;
    return index ? 2 : status("Handle");
}

GETTER(Name, char *out, uint32_t size)
{
    snprintf(out, size, "Stand-in\x1b 4090");
    return 0;
}

GETTER(PciInfo_v3, void *out)
{
    memset(out, 0, 68);
    put32(out, 20, 0x0A);
    memcpy((char *)out + 36, "00000000:0A:00.0", 17);
    return status("PciInfo");
}

GETTER(UtilizationRates, void *out)
{
    put32(out, 0, setting("busy", 93));
    put32(out, 4, 11);
    return status("Utilization");
}

GETTER(MemoryInfo, void *out)
{
    put64(out, 0, 8LL << 30);
    put64(out, 16, 4LL << 30); /* with what is reserved */
    return status("Memory");
}

GETTER(MemoryInfo_v2, void *out)
{
    if (memcmp(out, &(uint32_t){0x02000028}, 4) != 0)
        return WRONG_VERSION;
    put64(out, 8, 8LL << 30);
    put64(out, 32, 3LL << 30);
    return status("Memory_v2");
}

GETTER(TemperatureV, void *out)
{
    if (memcmp(out, &(uint32_t){0x0100000C}, 4) != 0)
        return WRONG_VERSION;
    put32(out, 8, 71);
    return status("TemperatureV");
}

GETTER(Temperature, int sensor, uint32_t *celsius)
{
    *celsius = 70;
    return sensor;
}

GETTER(PowerUsage, uint32_t *milliwatts)
{
    *milliwatts = 215500;
    return status("Power");
}

GETTER(ClockInfo, int type, uint32_t *mhz)
{
    *mhz = type ? 1 : 2520;
    return 0;
}

GETTER(CurrentClocksThrottleReasons, uint64_t *mask)
{
    put64(mask, 0, setting("reasons", 0x1));
    return 0;
}

GETTER(MigMode, uint32_t *current, uint32_t *pending)
{
    *current = *pending = (uint32_t)setting("mig", 0);
    return 0;
}

/* "others" processes, and then the one that "pid" names. */
static int list(uint32_t *count, void *out, long long bytes)
{
    size_t stride = (size_t)setting("stride", 24);
    uint32_t capacity = *count;

    *count = (uint32_t)setting("others", 1) + 1;
    if (capacity < *count)
        return TOO_SMALL;
    for (uint32_t i = 0; i < *count; i++) {
        put32(out, i * stride, i + 1 < *count ? 4190000 + i : setting("pid", 1));
        put64(out, i * stride + 8, bytes);
        put64(out, i * stride + 16, -1);
    }
    return status("Processes");
}

GETTER(ComputeRunningProcesses_v3, uint32_t *count, void *out)
{
    return list(count, out, 600 << 20);
}

GETTER(GraphicsRunningProcesses_v3, uint32_t *count, void *out)
{
    return list(count, out, 500 << 20);
}

/* Of the process's four samples, one is impossible and one has been seen before. */
GETTER(ProcessUtilization, void *out, uint32_t *count, uint64_t since_us)
{
    static const int percents[] = {50, 70, 250, 5};
    uint32_t capacity = *count;

    *count = 4;
    if (!out || capacity < *count)
        return setting("idle", 0) ? NOT_FOUND : TOO_SMALL;
    for (size_t i = 0; i < *count; i++) {
        put32(out, i * 32, setting("pid", 1));
        put64(out, i * 32 + 8, (long long)since_us + (i < 3));
        put32(out, i * 32 + 16, percents[i]);
    }
    return 0;
}

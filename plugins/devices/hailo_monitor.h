/* The file in which HailoRT reports a process's use of its devices: one protobuf message. */
#pragma once

#include "core/model/device_sample.h"

enum { HAILO_DEVICES_MAX = 16, HAILO_NETWORKS_MAX = 32 };

struct hailo_device {
    char id[DEVICE_ID_BYTES], architecture[32];
    double busy_percent;
};

struct hailo_network {
    char name[64];
    double rate, busy_percent;
    struct metric queued; /* frames waiting to go to the device */
};

/* Numbers are as the file has them, which may be anything. */
struct hailo_monitor {
    int32_t pid;
    struct hailo_device devices[HAILO_DEVICES_MAX];
    size_t device_count;
    struct hailo_network networks[HAILO_NETWORKS_MAX];
    size_t network_count;
};

/* False if the message is damaged, or was read before it was whole. */
bool hailo_monitor_parse(const uint8_t *bytes, size_t size, struct hailo_monitor *out);

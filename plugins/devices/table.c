#include "core/base/alloc.h"
#include "plugins/devices/device_plugin.h"

static const struct device_ops *const table[] = {
    &cpu_devices,      &jetson_devices, &nvml_devices,   &amdgpu_devices,  &intel_npu_devices,
    &rockchip_devices, &hailo_devices,  &fdinfo_devices, &thermal_devices, NULL,
};

_Static_assert(ARRAY_LEN(table) <= DEVICE_PLUGINS_MAX, "plugins are numbered by bit");

const struct device_ops *const *device_table(void)
{
    return table;
}

/* HailoRT's monitor file, which anyone can put in /tmp. */
#include <assert.h>

#include "plugins/devices/hailo_monitor.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct hailo_monitor monitor;

    if (hailo_monitor_parse(data, size, &monitor))
        assert(monitor.pid > 0 && monitor.devices[monitor.device_count - 1].id[0]);
    return 0;
}

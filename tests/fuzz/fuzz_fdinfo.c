/* What a DRM driver writes in /proc/PID/fdinfo. */
#include <assert.h>
#include <string.h>

#include "core/base/alloc.h"
#include "plugins/devices/drm_client.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memcpy(xcalloc(size + 1, 1), data, size);
    struct drm_client client;

    if (drm_client_parse(text, &client))
        for (size_t i = 0; i < client.engine_count; i++)
            assert(client.device[0] && client.engines[i].capacity > 0);
    free(text);
    return 0;
}

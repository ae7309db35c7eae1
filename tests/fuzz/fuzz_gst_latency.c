/* The log of GStreamer's latency tracer. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/log.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_log("gst-latency", data, size);
    return 0;
}

/* The log of GStreamer's latency tracer. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/log.h"

extern const struct pipeline_ops gst_latency_pipeline;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_log(&gst_latency_pipeline, data, size);
    return 0;
}

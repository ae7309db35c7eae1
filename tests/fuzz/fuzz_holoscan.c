/* Holoscan's Data Flow Tracking log. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/log.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_log("holoscan", data, size);
    return 0;
}

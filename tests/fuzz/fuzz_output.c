/* Whatever a command prints, its lines are safe for a terminal. */
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/model/output.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct output output = {0};
    char clean[OUTPUT_WIDTH_MAX * 4 + 8];

    output_write(&output, (const char *)data, size / 2);
    output_write(&output, (const char *)data + size / 2, size - size / 2);
    for (size_t i = 0; i < output.count; i++) {
        const char *line = output_line(&output, i);

        if (strcmp(text_copy(clean, sizeof(clean), line), line) != 0)
            abort();
    }
    output_free(&output);
    return 0;
}

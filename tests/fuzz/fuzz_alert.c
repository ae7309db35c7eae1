/* An alert from a recording: any JSON reads without harm, and is written back as it was read. */
#include <stdlib.h>

#include "core/model/alert_json.h"
#include "core/model/alert_text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *input = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    struct alert alert = {0};
    struct lines details = {0};

    if (alert_from_json(&alert, input)) {
        json_t *first = alert_to_json(&alert);
        json_t *second = alert_from_json(&alert, first) ? alert_to_json(&alert) : NULL;

        if (!json_equal(first, second))
            abort();
        alert_details(&alert, ALERT_FULL, &details);
        json_decref(first);
        json_decref(second);
    }
    lines_free(&details);
    alert_clear(&alert);
    json_decref(input);
    return 0;
}

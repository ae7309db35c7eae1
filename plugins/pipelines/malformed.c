#include "plugins/pipelines/malformed.h"

#include <inttypes.h>

#include "core/base/text.h"

enum { LISTED_MAX = 10 };

void malformed_add(struct malformed *malformed, struct model *model, uint64_t line, const char *why)
{
    struct alert *alert = alerts_find(&model->alerts, malformed->alert_id);

    if (++malformed->count <= LISTED_MAX)
        text_append(malformed->lines, sizeof(malformed->lines), "%sline %" PRIu64 " (%s)",
                    malformed->count > 1 ? ", " : "", line, why);
    if (!alert) {
        alert = alerts_raise(&model->alerts, ALERT_DAMAGE, model->now_ns, "malformed records");
        malformed->alert_id = alert->id;
    }
    text_format(alert->message, sizeof(alert->message), "skipped %" PRIu64 " malformed %s: %s%s",
                malformed->count, malformed->count == 1 ? "record" : "records", malformed->lines,
                malformed->count > LISTED_MAX ? ", ..." : "");
    alerts_touch(&model->alerts, alert);
}

#include "plugins/pipelines/rules/rules.h"

#include <string.h>

#include "core/base/alloc.h"

struct rule_stage *rules_find(const struct rules *rules, const char *name)
{
    for (size_t i = 0; i < rules->stage_count; i++)
        if (rules->stages[i].name && strcmp(rules->stages[i].name, name) == 0)
            return &rules->stages[i];
    return NULL;
}

static void free_mark(struct rule_mark *mark)
{
    for (size_t i = 0; i < mark->test_count; i++) {
        free(mark->tests[i].field);
        free(mark->tests[i].text);
    }
    free(mark->tests);
    free(mark->event);
    free(mark->frame);
}

void rules_free(struct rules *rules)
{
    for (size_t i = 0; i < rules->stage_count; i++) {
        struct rule_stage *stage = &rules->stages[i];

        for (size_t k = 0; k < stage->after_count; k++)
            free(stage->after[k]);
        free(stage->after);
        free_mark(&stage->begin);
        free_mark(&stage->end);
        free(stage->name);
        free(stage->group);
    }
    for (size_t i = 0; i < rules->link_count; i++) {
        free(rules->links[i].from);
        free(rules->links[i].to);
    }
    free(rules->stages);
    free(rules->links);
    *rules = (struct rules){0};
}

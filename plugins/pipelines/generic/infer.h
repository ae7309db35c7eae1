/* Which series are stages, and in what order. */
#pragma once

#include "plugins/pipelines/generic/series.h"

struct candidate {
    char stem[NAME_MAX_BYTES]; /* "event/label", less any _begin or _end */
    int bracket;               /* 1 if its name says begin, -1 if end, else 0 */
    size_t component;          /* series that carry the same frames share one */
    bool chosen;               /* it is a stage */
    const struct series *end;  /* of its spans; NULL for a lone tracepoint */
};

struct relation {
    struct fit fit;
    bool follows; /* the later one's frames come from the earlier one, or from its siblings */
    bool paced;   /* and it keeps pace */
    bool direct;  /* both are stages, with none between them */
};

/* Whether more events would add a stage. */
enum prospect { PROSPECT_NONE, PROSPECT_POSSIBLE, PROSPECT_LIKELY };

struct inference {
    struct series_list series;
    struct candidate *candidates; /* one for each series */
    struct relation *relations;
    enum prospect prospect;
};

static inline struct relation *relation_of(const struct inference *all, size_t earlier,
                                           size_t later)
{
    return &all->relations[earlier * all->series.count + later];
}

struct inference inference_make(struct source *source, enum urgency urgency);
void inference_free(struct inference *all);

/* Whether the stage names that one among its upstream stages. */
bool stage_is_after(const struct rule_stage *stage, const char *name);

#include "core/model/session.h"

#include <stdlib.h>

void sessions_free(struct sessions *sessions)
{
    free(sessions->items);
    *sessions = (struct sessions){0};
}

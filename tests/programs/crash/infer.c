#include <stdlib.h>

#include "tests/programs/crash/crash.h"

struct engine {
    long id, users;
};

static struct engine *volatile engine;

static void infer_unload(void)
{
    engine->users = 0;
}

void infer_load(void)
{
    atexit(infer_unload);
}

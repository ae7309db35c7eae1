#include "plugins/pipelines/gstreamer/environment.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char *users_own(const struct environment *env, const char *name)
{
    return env->for_service ? NULL : getenv(name);
}

/*
 * GStreamer rewrites its registry whenever the set of plugins differs, so runs with and without the
 * tracer would each rewrite the user's. It makes the folder itself, so other programs leave
 * nothing.
 */
static void use_own_registry(struct environment *env)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    bool has_cache = cache && cache[0] == '/';
    const char *base = has_cache ? cache : getenv("HOME");
    struct utsname machine;
    char path[PATH_MAX];

    if (!base || !*base || uname(&machine) != 0)
        return;
    snprintf(path, sizeof(path), "%s%s/pipetop/gstreamer-%s-%08" PRIx32 ".bin", base,
             has_cache ? "" : "/.cache", machine.machine,
             (uint32_t)map_hash_text(env->probe_dir, strlen(env->probe_dir)));
    environment_set(env, users_own(env, "GST_REGISTRY_1_0") ? "GST_REGISTRY_1_0" : "GST_REGISTRY",
                    path);
}

void gstreamer_environment(struct environment *env)
{
    const char *update = users_own(env, "GST_REGISTRY_UPDATE");
    char folder[PATH_MAX];

    snprintf(folder, sizeof(folder), "%s/gstreamer/libgstpipetop.so", env->probe_dir);
    if (access(folder, R_OK) != 0) {
        lines_add(&env->notes, "The GStreamer tracer was not built: install libgstreamer1.0-dev "
                               "and build pipetop again.");
        return;
    }
    if (update && strcmp(update, "no") == 0) {
        lines_add(&env->notes, "GST_REGISTRY_UPDATE=no keeps GStreamer from finding pipetop's "
                               "tracer: unset it.");
        return;
    }
    *strrchr(folder, '/') = '\0';
    /* Where NAME_1_0 is set, GStreamer does not read NAME. */
    environment_append(
        env, users_own(env, "GST_PLUGIN_PATH_1_0") ? "GST_PLUGIN_PATH_1_0" : "GST_PLUGIN_PATH",
        folder, ':');
    environment_append(env, "GST_TRACERS", "pipetop", ';');
    if (!env->for_service)
        use_own_registry(env);
}

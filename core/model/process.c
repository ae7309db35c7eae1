#include "core/model/process.h"

#include "core/base/alloc.h"

struct process *processes_find(const struct processes *all, uint64_t pid_ns, int32_t pid)
{
    return map_get(&all->newest, pid_ns, (uint32_t)pid);
}

struct process *processes_add(struct processes *all, uint64_t pid_ns, int32_t pid)
{
    if (all->count >= PROCESSES_MAX)
        return NULL;

    struct process *process = xcalloc(1, sizeof(*process));

    process->index = (uint32_t)all->count;
    process->pid = pid;
    process->pid_ns = pid_ns;
    *ARRAY_PUSH(all->items, all->count) = process;
    map_put(&all->newest, pid_ns, (uint32_t)pid, process);
    return process;
}

void processes_free(struct processes *all)
{
    for (size_t i = 0; i < all->count; i++)
        free(all->items[i]);
    free(all->items);
    map_free(&all->newest, NULL);
    *all = (struct processes){0};
}

#include "core/base/map.h"

#include "core/base/alloc.h"

static size_t home(const struct map *map, uint64_t a, uint64_t b)
{
    uint64_t mixed = (a * 0xff51afd7ed558ccdU + b) * 0x9e3779b97f4a7c15U;

    return (size_t)(mixed >> (64 - __builtin_ctzll(map->capacity)));
}

/* The entry with that key, or the free one where it belongs. */
static struct map_entry *locate(const struct map *map, uint64_t a, uint64_t b)
{
    size_t at = home(map, a, b);

    while (map->entries[at].value && (map->entries[at].a != a || map->entries[at].b != b))
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

void *map_get(const struct map *map, uint64_t a, uint64_t b)
{
    return map->count ? locate(map, a, b)->value : NULL;
}

static void grow(struct map *map)
{
    struct map old = *map;

    map->capacity = MAX(old.capacity * 2, 16);
    map->entries = xcalloc(map->capacity, sizeof(*map->entries));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value)
            *locate(map, old.entries[i].a, old.entries[i].b) = old.entries[i];
    free(old.entries);
}

void map_put(struct map *map, uint64_t a, uint64_t b, void *value)
{
    if (map->count * 2 >= map->capacity)
        grow(map);

    struct map_entry *entry = locate(map, a, b);

    map->count += !entry->value;
    *entry = (struct map_entry){a, b, value};
}

void *map_remove(struct map *map, uint64_t a, uint64_t b)
{
    if (!map->count)
        return NULL;

    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(locate(map, a, b) - map->entries);
    void *value = map->entries[hole].value;

    if (!value)
        return NULL;
    /* Pull back each later entry of the run that the hole would cut off from its home. */
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        size_t wanted = home(map, map->entries[at].a, map->entries[at].b);

        if (((at - wanted) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].value = NULL;
    map->count--;
    return value;
}

void map_free(struct map *map, void (*release)(void *value))
{
    for (size_t i = 0; release && i < map->capacity; i++)
        if (map->entries[i].value)
            release(map->entries[i].value);
    free(map->entries);
    *map = (struct map){0};
}

uint64_t map_hash_text(const char *text, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */

    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3U;
    return hash;
}

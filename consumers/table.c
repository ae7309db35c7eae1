#include "consumers/consumer.h"
#include "core/base/alloc.h"

extern const struct consumer_ops log_consumer __attribute__((weak));
extern const struct consumer_ops replay_consumer __attribute__((weak));
extern const struct consumer_ops live_consumer __attribute__((weak));
extern const struct consumer_ops relay_consumer __attribute__((weak));
extern const struct consumer_ops process_consumer __attribute__((weak));
extern const struct consumer_ops hints_consumer __attribute__((weak));
extern const struct consumer_ops sampler_consumer __attribute__((weak));
extern const struct consumer_ops recording_consumer __attribute__((weak));

const struct consumer_ops *const *consumer_table(void)
{
    const struct consumer_ops *all[] = {
        &log_consumer,     &replay_consumer, &live_consumer,    &relay_consumer,
        &process_consumer, &hints_consumer,  &sampler_consumer, &recording_consumer,
    };
    static const struct consumer_ops *table[ARRAY_LEN(all) + 1];
    size_t count = 0;

    for (size_t i = 0; i < ARRAY_LEN(all); i++)
        if (all[i])
            table[count++] = all[i];
    return table;
}

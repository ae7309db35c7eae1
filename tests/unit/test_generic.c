/* Inference on made-up programs: what is a pipeline, and what only looks like one. */
#include <string.h>

#include "tests/unit/support/script.h"

enum { MS = 1000, START = 1000000 };

/* `count` events, one each `period_us`. The format takes the counter. */
static void counter(struct script *s, int64_t us, int64_t period_us, int first, int count,
                    const char *event)
{
    for (int i = 0; i < count; i++)
        script_add(s, START + us + i * period_us, "%s n=%d", event, first + i);
}

static void stages_are_ordered_by_who_sees_a_frame_first(void **state)
{
    struct script *s = *state;

    counter(s, 9 * MS, 5 * MS, 7, 400, "app:a");
    counter(s, 0, 5 * MS, 7, 400, "app:c");
    counter(s, 3 * MS, 5 * MS, 7, 400, "other:b");
    script_add(s, START, "app:control what=begin n=7");
    counter(s, 0, 9 * MS, 5000, 200, "app:tick");
    script_expect(s, "c,b,a");
    script_expect_latency(s, "c,b,a", 400, 9 * MS);
    assert_true(script_has_note(s, "with n as the frame. Left out: tick (no other event"));
}

static void a_slow_pipeline_has_its_rule_within_a_few_frames(void **state)
{
    struct script *s = *state;

    counter(s, 0, 2000 * MS, 0, 100, "app:in");
    counter(s, 300 * MS, 2000 * MS, 0, 100, "app:out");
    script_play(s, START + 7 * 2000 * MS);
    rig_expect_paths(s->rig, "in,out");
    script_expect_latency(s, "in,out", 7, 300 * MS);
}

static void a_burst_has_its_rule_once_the_program_pauses(void **state)
{
    struct script *s = *state;

    counter(s, 0, MS, 0, 20, "app:in");
    counter(s, 300, MS, 0, 20, "app:out");
    script_play(s, INT64_MAX);
    feed_advance(s->feed, (START + 1200 * MS) * MICROSECOND);
    rig_expect_paths(s->rig, "in,out");
}

static void later_providers_processes_and_siblings_miss_no_frame(void **state)
{
    struct script *s = *state;

    counter(s, 0, 10 * MS, 0, 1000, "app:in");
    counter(s, MS, 10 * MS, 0, 1000, "app:out port=a");
    counter(s, 5002 * MS, 10 * MS, 500, 500, "app:out port=b");
    counter(s, 6000 * MS, 7 * MS, 5000, 300, "plugin:load");
    counter(s, 6003 * MS, 7 * MS, 5000, 300, "plugin:store");
    s->pid = 2;
    counter(s, 8000 * MS, 10 * MS, 0, 150, "app:in");
    counter(s, 8001 * MS, 10 * MS, 0, 150, "app:out port=a");
    script_expect(s, "in,out/a in,out/b load,store");
    script_expect_latency(s, "in,out/a", 1150, MS);
    script_expect_latency(s, "in,out/b", 500, 2 * MS);
    script_expect_latency(s, "load,store", 300, 3 * MS);
    assert_string_equal(rig_path(s->rig, "in,out/b")->steps[1].group, "out");
}

static void a_stage_found_later_goes_between_known_ones(void **state)
{
    struct script *s = *state;

    counter(s, 0, 10 * MS, 0, 1000, "app:in");
    counter(s, 4 * MS, 10 * MS, 0, 1000, "app:out");
    counter(s, 5002 * MS, 10 * MS, 500, 500, "app:filter");
    script_expect(s, "in,filter,out in,out");

    uint64_t through = rig_path(s->rig, "in,filter,out")->latency.moments.count;

    assert_in_range(through, 300, 500);
    assert_in_range(through + rig_path(s->rig, "in,out")->latency.moments.count, 999, 1000);
}

static void workers_that_share_frames_out_are_a_fork_and_a_funnel(void **state)
{
    struct script *s = *state;

    for (int i = 0; i < 300; i++) {
        script_add(s, START + i * 5 * MS, "app:in n=%d", i);
        script_add(s, START + i * 5 * MS + MS, "app:work by=w%d n=%d", i % 2, i);
        script_add(s, START + i * 5 * MS + (i % 2 ? 2 : 12) * MS, "app:out n=%d", i);
    }
    script_expect(s, "in,work/w0,out in,work/w1,out");
    script_expect_latency(s, "in,work/w0,out", 150, 12 * MS);
    script_expect_latency(s, "in,work/w1,out", 150, 2 * MS);
}

static void streams_told_apart_by_a_number_do_not_cross(void **state)
{
    struct script *s = *state;

    counter(s, 0, 10 * MS, 0, 200, "app:in camera=0");
    counter(s, MS, 10 * MS, 0, 200, "app:in camera=1");
    counter(s, 3 * MS, 10 * MS, 0, 200, "app:out camera=0");
    counter(s, 7 * MS, 10 * MS, 0, 200, "app:out camera=1");
    script_expect(s, "in/0,out/0 in/1,out/1");
    script_expect_latency(s, "in/1,out/1", 200, 6 * MS);
}

static void other_fields_do_not_pass_for_the_frame(void **state)
{
    struct script *s = *state;
    uint64_t seed = 1;

    for (int i = 0; i < 300; i++) {
        script_add(s, START + i * 10 * MS, "app:in ahead=%d slot=%d size=%u file=f%d n=%d",
                   i + 1003, i % 4, rig_random(&seed, 5000), i, 1000 + i);
        if (i % 20 != 19) /* dropped, so its own count falls behind */
            script_add(s, START + i * 10 * MS + 55 * MS, "app:out done=%d slot=%d width=640 n=%d",
                       1000 + i - i / 20, i % 4, 1000 + i);
    }
    script_expect(s, "in,out");
    script_expect_latency(s, "in,out", 285, 55 * MS);
}

static void brackets_pair_in_event_names_and_in_values(void **state)
{
    struct script *s = *state;

    counter(s, 0, 10 * MS, 0, 200, "app:decode_entry");
    counter(s, 2 * MS, 10 * MS, 0, 200, "app:decode_exit");
    counter(s, 3 * MS, 10 * MS, 0, 200, "app:infer at=begin");
    counter(s, 8 * MS, 10 * MS, 0, 200, "app:infer at=end");
    script_expect(s, "decode,infer");
    script_expect_latency(s, "decode,infer", 200, 8 * MS);
    assert_true(rig_path(s->rig, "decode,infer")->steps[1].mean_work_ns.value == 5e6);
}

static void counters_that_restart_find_nothing_stale(void **state)
{
    struct script *s = *state;

    for (int round = 0; round < 5; round++) {
        counter(s, round * 500 * MS, 10 * MS, 0, 50, "app:in");
        counter(s, round * 500 * MS + 25 * MS, 10 * MS, 0, 50, "app:out");
    }
    script_expect(s, "in,out");
    script_expect_latency(s, "in,out", 250, 25 * MS);
}

static void a_late_viewer_counts_frames_in_flight_as_unmatched(void **state)
{
    struct script *s = *state;

    counter(s, 0, 10 * MS, 5000, 300, "app:in");
    counter(s, MS, 10 * MS, 4980, 300, "app:out");
    script_expect(s, "in,out");
    script_expect_latency(s, "in,out", 280, 201 * MS);
    assert_int_equal(rig_path(s->rig, "in,out")->unmatched, 20);
}

static void rare_events_and_values_of_one_event_are_no_chain(void **state)
{
    struct script *s = *state;

    counter(s, 0, 10 * MS, 0, 600, "app:step what=decode");
    counter(s, MS, 10 * MS, 0, 600, "app:step what=show");
    for (int i = 0; i < 600; i += 30)
        script_add(s, START + i * 10 * MS + 2 * MS, "app:keyframe n=%d", i);
    script_expect(s, "");
    assert_true(script_has_note(s, "keyframe (on few frames, so a marker)"));
    assert_true(script_has_note(s, "step (the values of one event are siblings"));
}

static void look_alikes_give_no_path(void **state)
{
    struct script *s = *state;

    counter(s, 0, 10 * MS, 0, 200, "loops:first");
    counter(s, 2000 * MS, 10 * MS, 0, 200, "loops:second");
    s->pid = 2;
    counter(s, 0, 10 * MS, 0, 200, "apart:in");
    s->pid = 3;
    counter(s, MS, 10 * MS, 0, 200, "apart:out");
    s->pid = 4;
    for (int i = 0; i < 400; i++) {
        script_add(s, START + i * 3 * MS, "cycles:fast n=%d", i % 10);
        script_add(s, START + i * 7 * MS, "cycles:slow n=%d", i % 10);
        script_add(s, START + i * 7 * MS, "lttng_ust_x:a n=%d", i);
        script_add(s, START + i * 7 * MS + 1, "lttng_ust_x:b n=%d", i);
    }
    script_expect(s, "");
    assert_int_equal(s->rig->snapshot.stage_count, 0);
    assert_true(script_has_note(s, "fast, slow (no integer field rises)"));
}

/* Each sleeps for its period and a little more, as a thread does. */
static void sleepy_counter(struct script *s, uint64_t *seed, int64_t period_us, int count,
                           const char *event)
{
    int64_t us = START + rig_random(seed, 3 * (uint32_t)period_us);

    for (int i = 0; i < count; i++, us += period_us + rig_random(seed, (uint32_t)period_us / 20))
        script_add(s, us, "%s n=%d", event, i);
}

static void random_unrelated_counters_give_no_path(void **state)
{
    for (uint64_t round = 1, seed = 1; round <= 150; round++) {
        struct script *s = script_restart(state, NULL);
        int64_t period_us = (int64_t)MS << rig_random(&seed, 11);
        int count = 20 + (int)rig_random(&seed, 200);

        sleepy_counter(s, &seed, period_us, count, "app:a");
        sleepy_counter(s, &seed, period_us * (110 + rig_random(&seed, 200)) / 100,
                       round % 2 ? count : count / 2, "app:b");
        script_expect(s, "");
    }
}

/* Three servers in a row, each busy for up to nine tenths of the time. */
static void random_pipelines_give_their_path_with_every_frame(void **state)
{
    for (uint64_t round = 1, seed = 2; round <= 150; round++) {
        struct script *s = script_restart(state, NULL);
        uint32_t period_us = (uint32_t)MS << rig_random(&seed, 11);
        int count = 40 + (int)rig_random(&seed, 200);
        int64_t free_us[3] = {0};

        for (int i = 0; i < count; i++) {
            int64_t us = START + (int64_t)i * period_us;

            for (int stage = 0; stage < 3; stage++) {
                us = (us > free_us[stage] ? us : free_us[stage]) + period_us * 6 / 10 +
                     rig_random(&seed, period_us * 6 / 10);
                free_us[stage] = us;
                script_add(s, us, "app:%c n=%d", 'a' + stage, i);
            }
        }
        script_expect(s, "a,b,c");
        assert_int_equal(rig_path(s->rig, "a,b,c")->latency.moments.count, count);
    }
}

static void a_slow_pipeline_is_found_beside_a_flood(void **state)
{
    struct script *s = *state;

    counter(s, 0, 50, 1000000, 150000, "app:noise");
    counter(s, 0, 1000 * MS, 0, 8, "app:in");
    counter(s, 5 * MS, 1000 * MS, 0, 8, "app:out");
    script_expect(s, "in,out");
    script_expect_latency(s, "in,out", 8, 5 * MS);
}

static void a_crash_names_the_frame_of_a_stage_not_yet_settled(void **state)
{
    struct script *s = *state;
    struct model *model = &s->rig->model;

    counter(s, 0, MS, 0, 31, "app:infer_begin");
    counter(s, 500, MS, 0, 30, "app:infer_end");
    script_play(s, INT64_MAX);

    struct alert *alert = alerts_raise(&model->alerts, ALERT_CRASH, model->now_ns, "crash");

    feed_describe(s->feed, model->processes.items[0], alert);
    assert_int_equal(alert->in_flight_count, 1);
    assert_string_equal(alert->in_flight[0].stage, "infer");
    assert_int_equal(alert->in_flight[0].frame, 30);
}

static void a_file_chains_the_values_of_one_event_across_processes(void **state)
{
    struct script *s = script_restart(
        state, "{'format': 1, 'frame': 'n', 'stages': ["
               "{'name': 'decode', 'event': 'app:step', 'where': {'what': 'decode', 'camera': 2},"
               " 'end': {'where': {'what': 'scale', 'camera': 2}}},"
               "{'name': 'scale', 'event': 'app:step', 'where': {'what': 'scale', 'camera': 2},"
               " 'after': 'decode'},"
               "{'name': 'show', 'event': 'lttng_ust_x:show', 'after': ['scale']}]}");

    counter(s, 0, 10 * MS, 0, 3, "app:step what=decode camera=2");
    counter(s, MS, 10 * MS, 0, 3, "app:step what=decode camera=1");
    counter(s, 2 * MS, 10 * MS, 0, 3, "app:step what=scale camera=2");
    s->pid = 2;
    counter(s, 5 * MS, 10 * MS, 0, 3, "lttng_ust_x:show");
    script_expect(s, "decode,scale,show");
    script_expect_latency(s, "decode,scale,show", 3, 5 * MS);
    assert_true(rig_path(s->rig, "decode,scale,show")->steps[0].mean_work_ns.value == 2e6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPT_TEST(stages_are_ordered_by_who_sees_a_frame_first),
        SCRIPT_TEST(a_slow_pipeline_has_its_rule_within_a_few_frames),
        SCRIPT_TEST(a_burst_has_its_rule_once_the_program_pauses),
        SCRIPT_TEST(later_providers_processes_and_siblings_miss_no_frame),
        SCRIPT_TEST(a_stage_found_later_goes_between_known_ones),
        SCRIPT_TEST(workers_that_share_frames_out_are_a_fork_and_a_funnel),
        SCRIPT_TEST(streams_told_apart_by_a_number_do_not_cross),
        SCRIPT_TEST(other_fields_do_not_pass_for_the_frame),
        SCRIPT_TEST(brackets_pair_in_event_names_and_in_values),
        SCRIPT_TEST(counters_that_restart_find_nothing_stale),
        SCRIPT_TEST(a_late_viewer_counts_frames_in_flight_as_unmatched),
        SCRIPT_TEST(rare_events_and_values_of_one_event_are_no_chain),
        SCRIPT_TEST(look_alikes_give_no_path),
        SCRIPT_TEST(random_unrelated_counters_give_no_path),
        SCRIPT_TEST(random_pipelines_give_their_path_with_every_frame),
        SCRIPT_TEST(a_slow_pipeline_is_found_beside_a_flood),
        SCRIPT_TEST(a_crash_names_the_frame_of_a_stage_not_yet_settled),
        SCRIPT_TEST(a_file_chains_the_values_of_one_event_across_processes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

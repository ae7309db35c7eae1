/* Safe text, interned names, the map, units, and the log of events. */
#include <string.h>

#include "core/base/alloc.h"
#include "core/base/text.h"
#include "tests/unit/support/rig.h"

static void hostile_text_is_made_harmless(void **state)
{
    char out[16];

    (void)state;
    assert_string_equal(text_copy(out, sizeof(out), "a\x1b[2Jb\n"), "a?[2Jb?");
    assert_string_equal(text_copy(out, sizeof(out), "\xff\xc0\x80\xc2\x9b\xed\xa0\x80"), "???????");
    assert_string_equal(text_copy(out, sizeof(out), "カメラ"), "カメラ");
    assert_string_equal(text_copy(out, sizeof(out), "xカメラカメラ"), "xカメラ...");
    assert_string_equal(text_format(out, sizeof(out), "%s\n%s", "a", "\a"), "a\n?");
}

static void names_that_differ_stay_different(void **state)
{
    struct names names = {0};
    char *text = xcalloc(10001, 1);

    (void)state;
    memset(text, 'x', 10000);

    const char *first = names_get(&names, text);

    text[9999] = 'y';
    assert_true(strlen(first) < NAME_MAX_BYTES);
    assert_ptr_not_equal(names_get(&names, text), first);
    assert_ptr_equal(names_get(&names, first), first);
    assert_ptr_not_equal(names_get(&names, "a\x01"), names_get(&names, "a\x02"));
    assert_ptr_equal(names_get(&names, "a\x01"), names_get(&names, "a\x01"));
    names_free(&names);
    free(text);
}

static void the_map_agrees_with_an_array(void **state)
{
    enum { KEYS = 500 };
    void *truth[KEYS] = {0};
    struct map map = {0};
    uint64_t seed = 1;

    (void)state;
    for (int i = 0; i < 100000; i++) {
        uint32_t key = rig_random(&seed, KEYS);

        assert_ptr_equal(map_get(&map, key % 7, key), truth[key]);
        if (rig_random(&seed, 2)) {
            truth[key] = &truth[i % KEYS];
            map_put(&map, key % 7, key, truth[key]);
        } else {
            assert_ptr_equal(map_remove(&map, key % 7, key), truth[key]);
            truth[key] = NULL;
        }
    }
    map_free(&map, NULL);
}

static void figures_have_three_digits(void **state)
{
    struct error err = {0};
    uint64_t bytes = 0;

    (void)state;
    assert_string_equal(units_time(55600000).text, "55.6ms");
    assert_string_equal(units_time(999900).text, "1.00ms");
    assert_string_equal(units_time(TIME_UNKNOWN).text, "n/a");
    assert_string_equal(units_clock(133 * SECOND).text, "00:02:13");
    assert_string_equal(units_metric((struct metric){0}, "%").text, "n/a");
    assert_true(units_parse_size("1.5 GiB", &bytes, &err));
    assert_int_equal(bytes, UINT64_C(3) << 29);
    assert_false(units_parse_size("5 parsecs", &bytes, &err));
}

static void the_event_log_keeps_the_newest_whole(void **state)
{
    struct event_class *class = xcalloc(1, sizeof(*class) + 2 * sizeof(struct field));
    struct value values[EVENT_FIELDS_MAX];
    struct event_log log = {0};
    struct event event;
    char text[400];

    (void)state;
    class->field_count = 2;
    class->fields[1].type = FIELD_TEXT;
    for (uint32_t n = 0; n < 50000; n++) {
        memset(text, 'a' + (int)(n % 26), sizeof(text));
        values[0].u = n;
        values[1] = (struct value){.text = text, .length = n % sizeof(text)};
        event_log_add(&log, &(struct event){.class = class, .values = values});
    }
    assert_true(log.next - log.first > 5000);
    assert_false(event_log_get(&log, log.first - 1, &event, values));
    for (uint64_t n = log.first; event_log_get(&log, n, &event, values); n++) {
        assert_int_equal(values[0].u, n);
        assert_int_equal(strspn(values[1].text, (char[]){(char)('a' + n % 26), '\0'}),
                         MIN(n % sizeof(text), EVENT_LOG_TEXT_MAX));
    }
    event_log_free(&log);
    free(class);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hostile_text_is_made_harmless),
        cmocka_unit_test(names_that_differ_stay_different),
        cmocka_unit_test(the_map_agrees_with_an_array),
        cmocka_unit_test(figures_have_three_digits),
        cmocka_unit_test(the_event_log_keeps_the_newest_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Reading the rules file: what it takes, and what it says of each mistake. */
#include <string.h>

#include "core/base/alloc.h"
#include "core/base/text.h"
#include "plugins/pipelines/rules/rules.h"
#include "tests/unit/support/rig.h"

#define STAGES(text) "{`format`: 1, `frame`: `n`, `stages`: [\n" text "]}"

/* Backticks stand for double quotes. */
static bool parse(const char *text, struct rules *rules, struct error *err)
{
    char *json = xstrdup(text);

    for (char *at = strchr(json, '`'); at; at = strchr(at, '`'))
        *at = '"';

    bool ok = rules_parse("r.json", json, strlen(json), rules, err);

    free(json);
    return ok;
}

static void an_end_inherits_what_it_leaves_out(void **state)
{
    struct error err = {0};
    struct rules rules;

    (void)state;
    assert_true(parse("\xef\xbb\xbf\r\n" STAGES(
                          "{`name`: ` a `, `event`: `p:x`, `where`: {`k`: -1}, `end`: `p:y`},\r\n"
                          "{`name`: `b`, `event`: `p:z`, `frame`: `m`, `after`: `a`,"
                          " `comment`: [`any`, 1], `end`: {`where`: {`k`: `v`}}}"),
                      &rules, &err));
    assert_string_equal(rules.stages[0].name, "a");
    assert_string_equal(rules.stages[0].end.frame, "n");
    assert_true(rules.stages[0].end.tests[0].number == UINT64_MAX);
    assert_string_equal(rules.stages[1].end.event, "p:z");
    assert_string_equal(rules.stages[1].end.frame, "m");
    assert_string_equal(rules.stages[1].end.tests[0].text, "v");
    assert_int_equal(rules.stages[1].line, 4);
    rules_free(&rules);
}

static void each_mistake_has_its_line_and_cause(void **state)
{
    static const char *const cases[][3] = {
        {"", "1", "empty"},
        {"\n[]", "2", "the file takes an object"},
        {"{}", "1", "\"format\" is missing"},
        {"{\n`format`: 2, `new`: 1}", "2", "reads format 1, not 2"},
        {"{`format`: `1`}", "1", "takes the number 1, not text"},
        {"{`format`: 1,\n}", "2", "remove the comma"},
        {"{`format`: 1, `links`: [{},\n]}", "2", "remove the comma"},
        {"{`format`: 1\n`links`: []}", "2", "comma missing"},
        {"{\n// why\n}", "2", "no comments"},
        {"{\n'format': 1}", "2", "double quotes"},
        {"{`format`: 1,\n`format`: 1}", "2", "duplicate"},
        {"{`format`: 1,\n`comment`: `caf\xe9`}", "2", "UTF-8"},
        {"{`format`: 1,\n\n`stage`: []}", "3", "did you mean \"stages\""},
        {"{`comment`: `\\`]}`, `format`: 1,\n`zebra`: []}", "2", "the keys here are format, "},
        {"{`format`: 1,\n`stages`: {}}", "2", "takes a list"},
        {"{`format`: 1, `stages`: [\n{`name`: `a`, `event`: `e`}]}", "2", "\"frame\" is missing"},
        {STAGES("\nnull"), "3", "takes an object, {...}, not null"},
        {STAGES("{`event`: `e`}"), "2", "\"name\" is missing"},
        {STAGES("{`name`: ` `}"), "2", "\"name\" is empty"},
        {STAGES("{`name`: `a`,\n`event`: 5}"), "3", "not a number"},
        {STAGES("{`name`: `a,b`, `event`: `e`}"), "2", "comma"},
        {STAGES("{`name`: `a`, `event`: `e`, `where`: {\n`k`: 1.5}}"), "3", "not a fraction"},
        {STAGES("{`name`: `a`, `event`: `e`, `end`: {\n`name`: `b`}}"), "3", "unknown key"},
        {STAGES("{`name`: `a`, `event`: `e`},\n{`name`: `a`, `event`: `f`}"), "3",
         "line 2 already"},
        {STAGES("{`name`: `write`, `event`: `e`}, {`name`: `b`, `event`: `f`, `after`: [`write`,\n"
                "`wirte`]}"),
         "3", "did you mean \"write\""},
        {STAGES("{`name`: `a`, `event`: `e`, `after`: `b`},\n{`name`: `b`, `event`: `f`, "
                "`after`: `a`}"),
         "3", "circle"},
        {"{`format`: 1, `links`: [\n{`from`: `a`}]}", "2", "\"to\" is missing"},
        {"{`format`: 1, `links`: [\n{`from`: `a`, `to`: `a`}]}", "2", "the same callback"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct error err = {0};
        struct rules rules;
        char start[32];

        assert_false(parse(cases[i][0], &rules, &err));
        assert_int_equal(rules.stage_count + rules.link_count, 0);
        if (!text_starts_with(err.text,
                              text_format(start, sizeof(start), "r.json line %s: ", cases[i][1])) ||
            !strstr(err.text, cases[i][2]))
            fail_msg("case %zu gave: %s", i, err.text);
    }
}

static void utf16_is_named(void **state)
{
    struct error err = {0};
    struct rules rules;

    (void)state;
    assert_false(rules_parse("r.json", "\xff\xfe{\0}\0", 6, &rules, &err));
    assert_non_null(strstr(err.text, "UTF-16"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_end_inherits_what_it_leaves_out),
        cmocka_unit_test(each_mistake_has_its_line_and_cause),
        cmocka_unit_test(utf16_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

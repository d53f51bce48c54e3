/* NumPy and the separate calls are the references in tests/app. Here are the cases worth reading,
 * the limits and the refusals. */
#include "tests/support/harness.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define MOST_VIEWS 16

static cleave_view value_of(const char *text, cleave_view a) {
    cleave_view out = {0};
    OK(cleave_eval(&out, text, CLEAVE_VARIABLES({"a", a}, {"half", cleave_float(0.5)}), NULL));
    return out;
}

static void operators_bind_and_promote_as_in_python(void **state) {
    cleave_view a = make_vector(*state, CLEAVE_INT8, 3, 2, (int8_t[]){100, -7, 3});
    HOLDS(value_of("-a ** 2 + 2 ** 3 ** 0 * a", a), int8_t, -72, -63, -3);
    HOLDS(value_of("where(a > 0, float32(a + a) * half, 1)", a), float, -28, 1, 3);
    HOLDS(value_of("a // (2**64 - 1 & 6) % 5", a), int8_t, 1, 3, 0);
    HOLDS(value_of("a", a), int8_t, 100, -7, 3);
}

static void a_reduction_may_come_last(void **state) {
    cleave_view a = cleave_reshape(make_counting(*state, 6, 2), 2, (int64_t[]){2, 3});
    HOLDS(value_of("sum(a * a)", a), int64_t, 55);
    HOLDS(value_of("argmin(abs(a - 4), 1)", a), int64_t, 2, 1);
    cleave_view kept = value_of("max(a * half, axis=(0,), keepdims=True)", a);
    assert_int_equal(kept.ndim, 2);
    HOLDS(kept, double, 1.5, 2, 2.5);
}

static void it_is_one_pass_without_temporaries(void **state) {
    cleave_view a = make_counting(*state, 1000, 1), out = value_of("a + 1", a);
    const cleave_stats start = settled_stats(*state);
    OK(cleave_add(&out, a, a, NULL));
    const cleave_stats single = settled_stats(*state);
    OK(cleave_eval(&out, "where(a % 2, a * a - a, -a // 3)", CLEAVE_VARIABLES({"a", a}), NULL));
    const cleave_stats fused = settled_stats(*state);
    assert_int_equal(fused.tasks - single.tasks, single.tasks - start.tasks);
    HOLDS(cleave_rows(out, 4, 6), int64_t, -2, 20);
}

static void a_computed_negative_exponent_fails_before_anything_is_written(void **state) {
    cleave_view a = INTEGERS(*state, 2, 3, 1, 2), out = value_of("2 ** (a - 1)", a);
    OK(cleave_eval(&out, "2 ** (a - 2)", CLEAVE_VARIABLES({"a", a}), NULL));
    FAILS(cleave_wait(*state), CLEAVE_ERR_INVALID, "to the power -1");
    OK(cleave_clear_failure(out, NULL));
    HOLDS(out, int64_t, 4, 1, 2);
}

typedef struct window {
    cleave_view data, out;
    int views;
    cleave_status status;
} window;

static void run_on_a_small_stack(void *(*function)(void *), void *context) {
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    pthread_attr_setstacksize(&small, 64 * KIB);
#endif
    assert_int_equal(pthread_create(&thread, &small, function, context), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&small);
}

/* Sums shifted views, which a reshape makes the hardest kind to cut. */
static void *sum_shifted(void *context) {
    static cleave_variable variables[MOST_VIEWS + 1];
    static char names[MOST_VIEWS + 1][8], text[200];
    window *w = context;
    int length = 0;
    for (int k = 0; k < w->views; k++) {
        snprintf(names[k], sizeof names[k], "%c", 'a' + k);
        length += snprintf(text + length, sizeof text - (size_t)length, "+%s", names[k]);
        variables[k] = (cleave_variable){
            names[k], cleave_reshape(cleave_rows(w->data, k, k + 60), 3, (int64_t[]){3, 4, 5})};
    }
    w->status = cleave_eval(&w->out, text, variables, w->views, NULL);
    return NULL;
}

static void sixteen_views_fit_a_pass_and_a_small_stack(void **state) {
    window w = {make_counting(*state, 80, 3), .views = MOST_VIEWS};
    run_on_a_small_stack(sum_shifted, &w);
    OK(w.status);
    HOLDS(cleave_index(w.out, "2, 3, 3:"), int64_t, 120 + 16 * 58, 120 + 16 * 59);
    /* An output that runs across the ends of five axes is cut at as many depths. */
    const cleave_array_spec deep =
        CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(2, 2, 2, 2, 2, 2));
    OK(cleave_array_create(*state, &deep, &w.out));
    w.out = cleave_rows(cleave_reshape(w.out, 1, (int64_t[]){64}), 1, 61);
    w.out = cleave_reshape(w.out, 3, (int64_t[]){3, 4, 5});
    run_on_a_small_stack(sum_shifted, &w);
    OK(w.status);
    HOLDS(cleave_index(w.out, "2, 3, 3:"), int64_t, 120 + 16 * 58, 120 + 16 * 59);
    w.views++;
    sum_shifted(&w);
    FAILS(w.status, CLEAVE_ERR_UNSUPPORTED, "at most 16 arrays");
}

static const char *repeated(const char *before, int times, const char *after) {
    static char text[8192];
    char *end = text;
    for (int i = 0; i < times; i++)
        end = stpcpy(end, before);
    end = stpcpy(end, "a");
    for (int i = 0; i < times; i++)
        end = stpcpy(end, after);
    return text;
}

static void *nest_every_operator(void *context) {
    window *w = context;
    w->status = cleave_eval(&w->out, repeated("1 < 2 | 1 ^ 1 & 1 << 1 + 1 * (", 32, ")"),
                            CLEAVE_VARIABLES({"a", w->data}), NULL);
    return NULL;
}

static void the_deepest_text_is_parsed_on_a_small_stack(void **state) {
    window w = {INTEGERS(*state, 1, 1)};
    run_on_a_small_stack(nest_every_operator, &w);
    assert_int_equal(w.status, CLEAVE_ERR_UNSUPPORTED); /* for its number of operations */
}

static void the_limits_are_as_stated(void **state) {
    const struct {
        const char *before, *after, *message;
        int most;
        int64_t value;
    } limits[] = {{"(", ")", "nests at most 32", 32, 1},    {"-", "", "nests at most 32", 32, 1},
                  {" ", "", "at most 4096 bytes", 4095, 1}, {"", "+a", "at most 100", 100, 101},
                  {"", "+1", "at most 100", 50, 51},        {"", "+a*a", "at most 100", 99, 100}};
    cleave_view a = INTEGERS(*state, 1, 1), out = {0};
    for (int i = 0; i < COUNT_OF(limits); i++) {
        HOLDS(value_of(repeated(limits[i].before, limits[i].most, limits[i].after), a), int64_t,
              limits[i].value);
        FAILS(cleave_eval(&out, repeated(limits[i].before, limits[i].most + 1, limits[i].after),
                          CLEAVE_VARIABLES({"a", a}), NULL),
              CLEAVE_ERR_UNSUPPORTED, limits[i].message);
    }
}

static void a_mistake_names_its_position(void **state) {
    const struct {
        const char *text;
        int position;
        const char *message;
    } cases[] = {{"", 1, "expected a name"},
                 {"a +", 4, "its end: expected a name"},
                 {"(a + 1", 7, "expected an operator or ')'"},
                 {"a a", 3, "expected an operator or the end"},
                 {"a; exit(1)", 2, "';' has no meaning"},
                 {"a + \xc3\xa9", 5, "0xC3"},
                 {"a + 1e", 5, "not a number"},
                 {"a + 012", 5, "cannot begin with 0"},
                 {"a + 18446744073709551616", 5, "64 bits"},
                 {"a + 10 ** 20", 3, "64 bits"},
                 {"a + 9 ** 9 ** 9", 7, "too large"},
                 {"a + c", 5, "no variable 'c'"},
                 {"1 + frob(a)", 5, "'frob(a)': there is no function 'frob'"},
                 {"where(a, 1)", 1, "takes 3 arguments, not 2"},
                 {"0 < a < 2", 7, "cannot be chained"},
                 {"a and a", 3, "use &"},
                 {"a / 2 & 1", 7, "not defined for float64"},
                 {"int8(a) + 300", 9, "300 does not fit int8"},
                 {"a ** -1", 3, "the power -1"},
                 {"a ** int8(-1)", 3, "the power -1"},
                 {"a + b", 5, "does not broadcast"},
                 {"sum(a) + 1", 1, "outermost"},
                 {"abs(sum(a))", 5, "outermost"},
                 {"a - mean(a)", 5, "outermost"},
                 {"max(a, a)", 8, "maximum compare"},
                 {"sum(a, ddof=1)", 8, "axis= or keepdims="},
                 {"sum(a, 0, axis=0)", 11, "given before"},
                 {"sum(a, axis=1)", 1, "axis"},
                 {"sum(2)", 1, "needs an array"}};
    cleave_view a = INTEGERS(*state, 1, 1, 2), b = INTEGERS(*state, 1, 1, 2, 3), out = {0};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char position[40];
        snprintf(position, sizeof position, "at position %d of", cases[i].position);
        FAILS(cleave_eval(&out, cases[i].text, CLEAVE_VARIABLES({"a", a}, {"b", b}), NULL),
              CLEAVE_ERR_INVALID, cases[i].message);
        FAILS(CLEAVE_ERR_INVALID, CLEAVE_ERR_INVALID, position);
        assert_null(out.array);
    }
}

static void bad_arguments_are_refused(void **state) {
    cleave_view a = INTEGERS(*state, 1, 1, 2), out = {0};
    FAILS(cleave_eval(&out, NULL, NULL, 0, NULL), CLEAVE_ERR_INVALID, "NULL");
    FAILS(cleave_eval(&out, "a", NULL, 1, NULL), CLEAVE_ERR_INVALID, "NULL");
    FAILS(cleave_eval(&out, "1 + 2", NULL, 0, NULL), CLEAVE_ERR_INVALID, "existing output");
    FAILS(cleave_eval(&out, "a", CLEAVE_VARIABLES({"a", a}, {"a", a}), NULL), CLEAVE_ERR_INVALID,
          "two variables");
    FAILS(cleave_eval(&out, "a", CLEAVE_VARIABLES({"a b", a}), NULL), CLEAVE_ERR_INVALID,
          "cannot be the name");
    FAILS(cleave_eval(&a, "a / 2", CLEAVE_VARIABLES({"a", a}), NULL), CLEAVE_ERR_INVALID,
          "cannot receive");
    HOLDS(a, int64_t, 1, 2);
}

SUITE_MAIN(SUITE_TEST(operators_bind_and_promote_as_in_python),
           SUITE_TEST(a_reduction_may_come_last), SUITE_TEST(it_is_one_pass_without_temporaries),
           SUITE_TEST(a_computed_negative_exponent_fails_before_anything_is_written),
           SUITE_TEST(sixteen_views_fit_a_pass_and_a_small_stack),
           SUITE_TEST(the_deepest_text_is_parsed_on_a_small_stack),
           SUITE_TEST(the_limits_are_as_stated), SUITE_TEST(a_mistake_names_its_position),
           SUITE_TEST(bad_arguments_are_refused))

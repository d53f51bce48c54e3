/* Times on every kind of device. tests/app/test_times.py has NumPy as its reference. */
#include "core/time_unit.h"
#include "tests/support/harness.h"

#include <cleave/arrow.h>
#include <cleave/arrow_abi.h>
#include <cleave/groupby.h>

#define TIMES(code, ...)                                                                           \
    make_times(*state, code, COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

typedef cleave_status (*binary)(cleave_view *, cleave_view, cleave_view, const cleave_options *);

static cleave_view make_times(cleave_runtime *rt, const char *code, int64_t count,
                              const int64_t *counts) {
    const cleave_dtype *dtype;
    OK(cleave_dtype_parse(code, &dtype));
    cleave_view times = make_vector(rt, dtype, count, 2, counts);
    cleave_dtype_release(dtype);
    return times;
}

static cleave_view apply(binary function, cleave_view a, cleave_view b, const char *code) {
    cleave_view out = {0};
    OK(function(&out, a, b, NULL));
    assert_string_equal(cleave_dtype_code(out.dtype), code);
    return out;
}

static cleave_view cast(cleave_view in, const char *code) {
    cleave_view out = {0};
    const cleave_dtype *dtype;
    OK(cleave_dtype_parse(code, &dtype));
    OK(cleave_cast(&out, in, dtype, NULL));
    cleave_dtype_release(dtype);
    return out;
}

static void nat_wins_and_equals_nothing_whatever_the_units(void **state) {
    cleave_view days = TIMES("M8[D]", NAT, 1, 2, -1, NAT);
    cleave_view hours = TIMES("M8[h]", 0, NAT, 48, -25, NAT);
    cleave_view span = apply(cleave_subtract, hours, days, "m8[h]");
    HOLDS(span, int64_t, NAT, NAT, 0, -1, NAT);
    HOLDS(apply(cleave_add, span, days, "M8[h]"), int64_t, NAT, NAT, 48, -25, NAT);
    HOLDS(apply(cleave_maximum, days, hours, "M8[h]"), int64_t, NAT, NAT, 48, -24, NAT);
    HOLDS(apply(cleave_minimum, days, hours, "M8[h]"), int64_t, NAT, NAT, 48, -25, NAT);
    HOLDS(apply(cleave_less_equal, hours, days, "b1"), bool, 0, 0, 1, 1, 0);
    HOLDS(apply(cleave_not_equal, hours, days, "b1"), bool, 1, 1, 0, 1, 1);
    OK(cleave_abs(&span, span, NULL));
    HOLDS(span, int64_t, NAT, NAT, 0, 1, NAT);
}

static void casts_round_down_and_follow_the_calendar(void **state) {
    /* 1969-12-31, 2000-02-29, 2000-03-01 and 1900-03-01 */
    cleave_view days = TIMES("M8[D]", -1, 11016, 11017, -25508, NAT);
    HOLDS(cast(days, "M8[M]"), int64_t, -1, 361, 362, -838, NAT);
    HOLDS(cast(cast(days, "M8[Y]"), "M8[D]"), int64_t, -365, 10957, 10957, -25567, NAT);
    HOLDS(cast(days, "M8[W]"), int64_t, -1, 1573, 1573, -3644, NAT);
    HOLDS(cast(cast(days, "i8"), "m8[s]"), int64_t, -1, 11016, 11017, -25508, NAT);
    HOLDS(cast(TIMES("m8[Y]", 1, -1), "m8[D]"), int64_t, 365, -366);
    HOLDS(cast(TIMES("m8[2Y]", 1), "m8[ns]"), int64_t, 63113904000000000);
}

static void the_first_nat_is_every_extreme(void **state) {
    cleave_view times = TIMES("M8[s]", NAT + 1, INT64_MAX, 0, NAT, 3, NAT);
    cleave_view most = {0}, most_at = {0}, least_at = {0},
                rows = cleave_reshape(times, 2, (int64_t[]){2, 3});
    OK(cleave_reduce(&most, rows, CLEAVE_MAX, 1, NULL));
    OK(cleave_reduce(&most_at, times, CLEAVE_ARGMAX, CLEAVE_ALL_AXES, NULL));
    OK(cleave_reduce(&least_at, rows, CLEAVE_ARGMIN, 0, NULL));
    assert_true(cleave_dtype_equal(most.dtype, times.dtype));
    HOLDS(most, int64_t, INT64_MAX, NAT);
    HOLDS(most_at, int64_t, 3);
    HOLDS(least_at, int64_t, 1, 1, 1);
}

static void refusals_name_their_cause(void **state) {
    cleave_view days = TIMES("M8[D]", 1), years = TIMES("m8[Y]", 1), out = {0};
    cleave_view keys = make_counting(*state, 1, 1);
    FAILS(cleave_add(&out, days, days, NULL), CLEAVE_ERR_INVALID, "add is not defined for M8[D]");
    FAILS(cleave_less(&out, days, keys, NULL), CLEAVE_ERR_INVALID, "for M8[D] and int64");
    FAILS(cleave_where(&out, keys, days, years, NULL), CLEAVE_ERR_INVALID, "M8[D] and m8[Y]");
    FAILS(cleave_multiply(&out, years, keys, NULL), CLEAVE_ERR_INVALID, "multiply is not defined");
    FAILS(cleave_add(&out, days, years, NULL), CLEAVE_ERR_INVALID, "months vary in length");
    FAILS(cleave_subtract(&days, days, days, NULL), CLEAVE_ERR_INVALID, "subtract gives m8[D]");
    FAILS(cleave_cast(&out, days, TIMES("M8[as]", 0).dtype, NULL), CLEAVE_ERR_INVALID, "far apart");
    FAILS(cleave_reduce(&out, days, CLEAVE_SUM, 0, NULL), CLEAVE_ERR_INVALID, "holds M8[D]");
    FAILS(cleave_groupby(&out, days, CLEAVE_MIN, &CLEAVE_GROUPING(.keys = keys, .groups = 1), NULL),
          CLEAVE_ERR_INVALID, "M8[D], not real numbers");
    FAILS(cleave_groupby(&out, keys, CLEAVE_MIN, &CLEAVE_GROUPING(.keys = days, .groups = 2), NULL),
          CLEAVE_ERR_INVALID, "M8[D], not integers");
    assert_null(out.array);
}

static void nat_goes_through_arrow_as_a_null(void **state) {
    cleave_column columns[] = {
        {"day", TIMES("M8[D]", NAT, 18262, -1)},
        {"span", TIMES("m8[us]", 1, NAT, 3),
         make_vector(*state, CLEAVE_BOOL, 3, 1, (bool[]){true, true, false})}};
    struct ArrowSchema schema;
    struct ArrowDeviceArray batch;
    cleave_table table;
    OK(cleave_arrow_export(columns, 2, NULL, &schema, &batch));
    assert_string_equal(schema.children[0]->format, "tdD");
    assert_int_equal(batch.array.children[1]->null_count,
                     batch.device_type == ARROW_DEVICE_CPU ? 2 : -1);
    OK(cleave_arrow_import(*state, &schema, &batch, &table));
    schema.release(&schema);
    HOLDS(table.columns[0].values, int64_t, NAT, 18262, -1);
    HOLDS(table.columns[0].mask, bool, 0, 1, 1);
    HOLDS(table.columns[1].values, int64_t, 1, NAT, NAT);
    HOLDS(table.columns[1].mask, bool, 1, 0, 0);
    cleave_table_destroy(&table);
    columns[0].values = TIMES("M8[D]", (int64_t)INT32_MAX + 1);
    FAILS(cleave_arrow_export(columns, 1, NULL, &schema, &batch), CLEAVE_ERR_UNSUPPORTED,
          "beyond the 32 bits");
}

SUITE_MAIN(SUITE_TEST(nat_wins_and_equals_nothing_whatever_the_units),
           SUITE_TEST(casts_round_down_and_follow_the_calendar),
           SUITE_TEST(the_first_nat_is_every_extreme), SUITE_TEST(refusals_name_their_cause),
           SUITE_TEST(nat_goes_through_arrow_as_a_null))

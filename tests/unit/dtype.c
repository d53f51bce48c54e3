/* Element types. */
#include "tests/support/harness.h"

static void texts_parse_to_numpys_sizes_and_codes(void **state) {
    (void)state;
    const struct {
        const char *text, *code;
        int64_t size, alignment;
    } cases[] = {
        {"bool", "b1", 1, 1},      {"float16", "f2", 2, 2},     {"u8", "u8", 8, 8},
        {"complex64", "c8", 8, 4}, {"S12", "S12", 12, 1},       {"U3", "U3", 12, 4},
        {"V0", "V0", 0, 1},        {"M8", "M8", 8, 8},          {"m8[1ms]", "m8[ms]", 8, 8},
        {"S007", "S7", 7, 1},      {"M8[25s]", "M8[25s]", 8, 8}};
    const cleave_dtype *parsed[COUNT_OF(cases)], *again;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        OK(cleave_dtype_parse(cases[i].text, &parsed[i]));
        assert_string_equal(cleave_dtype_code(parsed[i]), cases[i].code);
        assert_int_equal(cleave_dtype_kind(parsed[i]), cases[i].code[0]);
        assert_int_equal(cleave_dtype_size(parsed[i]), cases[i].size);
        assert_int_equal(cleave_dtype_alignment(parsed[i]), cases[i].alignment);
        OK(cleave_dtype_parse(cases[i].code, &again));
        for (int earlier = 0; earlier <= i; earlier++)
            assert_int_equal(cleave_dtype_equal(parsed[earlier], again), earlier == i);
        cleave_dtype_release(again);
    }
    for (int i = 0; i < COUNT_OF(cases); i++)
        cleave_dtype_release(parsed[i]);
}

static void other_texts_are_refused(void **state) {
    (void)state;
    const char *unknown[] = {"",    "i3", "f8 ",    "<f8",  "S",     "S-1",
                             "S1x", "M4", "M8[0s]", "M8[s", "M8[x]", "M8[s]]"};
    const char *unsupported[] = {"O", "U536870912", "S99999999999999999999"};
    const cleave_dtype *dtype = NULL;
    for (int i = 0; i < COUNT_OF(unknown); i++)
        FAILS(cleave_dtype_parse(unknown[i], &dtype), CLEAVE_ERR_INVALID, unknown[i]);
    for (int i = 0; i < COUNT_OF(unsupported); i++)
        FAILS(cleave_dtype_parse(unsupported[i], &dtype), CLEAVE_ERR_UNSUPPORTED, "dtype");
    assert_null(dtype);
    assert_null(cleave_dtype_number(CLEAVE_KIND_FLOAT, 3));
}

typedef struct sample {
    int16_t id;
    double v[2][3];
} sample;

static const cleave_dtype *sample_dtype(const char *name, int64_t rows, size_t offset) {
    const cleave_dtype *block, *record;
    OK(cleave_dtype_subarray(CLEAVE_FLOAT64, 2, (int64_t[]){rows, 6 / rows}, &block));
    cleave_member members[] = {CLEAVE_MEMBER(sample, id, CLEAVE_INT16),
                               {name, block, (int64_t)offset}};
    OK(cleave_dtype_record(members, 2, sizeof(sample), &record));
    cleave_dtype_release(block);
    return record;
}

static void a_record_owns_its_members_and_compares_by_them(void **state) {
    (void)state;
    char name[] = "v";
    const size_t offset = offsetof(sample, v);
    const cleave_dtype *records[] = {sample_dtype(name, 2, offset), sample_dtype("v", 2, offset),
                                     sample_dtype("w", 2, offset), sample_dtype("v", 3, offset),
                                     sample_dtype("v", 2, 2)};
    name[0] = 'x';
    int count, ndim;
    const int64_t *shape;
    const cleave_member *members = cleave_dtype_members(records[0], &count);
    assert_int_equal(count, 2);
    assert_string_equal(members[1].name, "v");
    assert_ptr_equal(cleave_dtype_element(members[1].dtype, &ndim, &shape), CLEAVE_FLOAT64);
    assert_true(ndim == 2 && shape[0] == 2 && shape[1] == 3);
    assert_int_equal(cleave_dtype_alignment(records[0]), _Alignof(sample));
    assert_int_equal(cleave_dtype_alignment(records[4]), 1);
    for (int i = COUNT_OF(records) - 1; i >= 0; i--) {
        assert_int_equal(cleave_dtype_equal(records[0], records[i]), i < 2);
        cleave_dtype_release(records[i]);
    }
}

static void malformed_records_name_the_field(void **state) {
    (void)state;
    const cleave_dtype *word = CLEAVE_INT32, *dtype;
    const struct {
        cleave_member second;
        const char *message;
    } cases[] = {{{"b", word, 3}, "'b' at offset 3"},       {{"b", word, 5}, "'b' at offset 5"},
                 {{"b", word, INT64_MAX}, "'b'"},           {{"a", word, 4}, "'a' occurs twice"},
                 {{"b", word, 4, "a"}, "'a' occurs twice"}, {{"b", NULL, 4}, "field 1 lacks"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        FAILS(cleave_dtype_record((cleave_member[]){{"a", word, 0}, cases[i].second}, 2, 8, &dtype),
              CLEAVE_ERR_INVALID, cases[i].message);
}

static void limits_are_exact(void **state) {
    (void)state;
    const cleave_dtype *inner = CLEAVE_INT8, *outer;
    for (int depth = 0; depth < CLEAVE_MAX_NESTING; depth++, inner = outer) {
        OK(cleave_dtype_record(&(cleave_member){"x", inner}, 1, 1, &outer));
        cleave_dtype_release(inner);
    }
    FAILS(cleave_dtype_record(&(cleave_member){"x", inner}, 1, 1, &outer), CLEAVE_ERR_UNSUPPORTED,
          "32 deep");
    FAILS(cleave_dtype_subarray(inner, 1, (int64_t[]){(int64_t)1 << 31}, &outer),
          CLEAVE_ERR_UNSUPPORTED, "2 GiB");
    FAILS(cleave_dtype_subarray(inner, 2, (int64_t[]){INT64_MAX, 2}, &outer),
          CLEAVE_ERR_UNSUPPORTED, "overflows");
    cleave_dtype_release(inner);
}

UNIT_MAIN(cmocka_unit_test(texts_parse_to_numpys_sizes_and_codes),
          cmocka_unit_test(other_texts_are_refused),
          cmocka_unit_test(a_record_owns_its_members_and_compares_by_them),
          cmocka_unit_test(malformed_records_name_the_field), cmocka_unit_test(limits_are_exact))

/* Sets of devices, against plain tables. */
#include "core/device_set.h"
#include "tests/support/harness.h"

#define DEVICES 300

static device_set random_set(random_source *source, bool *members) {
    int first = (int)random_between(source, 0, DEVICES / 2 - 1);
    int count = (int)random_between(source, 0, DEVICES / 2);
    uint64_t bits = scramble((uint64_t)random_between(source, 0, 1000)) | (uint64_t)(count % 2)
                                                                              << 63;
    bool is_range = random_one_in(source, 2);
    for (int d = 0; d < DEVICES; d++)
        members[d] = d >= first &&
                     (is_range ? d < first + count : d < first + 64 && (bits >> (d - first) & 1));
    return is_range ? device_set_of_range((cleave_device_range){first, count})
                    : device_set_of_bits(first, bits);
}

static void check_members(device_set set, const bool *members) {
    int count = 0, visited = 0;
    for (int d = 0; d < DEVICES; d++) {
        assert_int_equal(device_set_has(set, d), members[d]);
        if (members[d])
            assert_int_equal(device_set_nth(set, count++), d);
    }
    FOR_EACH_DEVICE (d, set)
        assert_int_equal(device_set_nth(set, visited++), d);
    assert_true(set.count == count && visited == count);
}

static void sets_and_what_they_have_in_common(void **state) {
    (void)state;
    random_source source = {1};
    for (int trial = 0; trial < 2000; trial++) {
        bool in_a[DEVICES], in_b[DEVICES];
        device_set a = random_set(&source, in_a), b = random_set(&source, in_b);
        check_members(a, in_a);
        for (int d = 0; d < DEVICES; d++)
            in_a[d] &= in_b[d];
        check_members(device_set_common(a, b), in_a);
        assert_true(device_set_equal(device_set_common(a, b), device_set_common(b, a)));
    }
}

UNIT_MAIN(cmocka_unit_test(sets_and_what_they_have_in_common))

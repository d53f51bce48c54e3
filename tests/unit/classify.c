/* The CPU's search for buckets, with more splitters than a test could sort by. */
#include "ops/sort/classify.h"

#include "tests/support/harness.h"

static void keys_find_their_buckets_in_tables_of_every_length(void **state) {
    (void)state;
    static uint64_t splitters[2 * SORT_LONGEST_TABLE];
    for (int64_t length = 2; length <= SORT_LONGEST_TABLE; length *= 2) {
        /* Pairs of splitters are equal, and the last few are padding. */
        const uint64_t step = UINT64_MAX / (uint64_t)length;
        memset(splitters, 0xFF, sizeof splitters);
        for (int64_t i = 0; i < length - 1 - length / 8; i++) {
            splitters[i] = (uint64_t)(i - i % 2) * step;
            splitters[length + i] = (uint64_t)(200 + i % 2 * 200);
        }
        uint64_t keys[BLOCK_LENGTH - 1];
        uint16_t buckets[COUNT_OF(keys)];
        for (int i = 0; i < COUNT_OF(keys); i++) {
            uint64_t drawn = scramble((uint64_t)(length + i));
            keys[i] = i % 3 == 0 ? splitters[drawn % (uint64_t)length] : drawn;
        }
        classifier c = {splitters, length};
        classifier_prepare(&c);
        classify(&c, keys, 50, COUNT_OF(keys), buckets);
        for (int i = 0; i < COUNT_OF(keys); i++)
            assert_int_equal(buckets[i], bucket_of(splitters, length, keys[i], 50 + i));
    }
}

UNIT_MAIN(cmocka_unit_test(keys_find_their_buckets_in_tables_of_every_length))

/* The bytes of assignments, elementwise operations, fills and launches with halos. */
#include "tests/bytes/bytes.h"

#include <stdlib.h>

BYTES_PROPERTY(reading_a_view_moves_just_its_elements, 20) {
    int64_t shape[] = {random_between(&t->random, 20, 120), random_between(&t->random, 20, 120)};
    size_t size = (size_t)(shape[0] * shape[1]) * sizeof(int32_t);
    void *values = malloc(size);
    random_fill(&t->random, values, size);
    trial_start(t, 0);
    cleave_view view = trial_view(t, CLEAVE_INT32, 2, shape, values);
    int64_t before = trial_moved(t);
    check_bytes(view, values, size, __FILE__, __LINE__);
    trial_bound(trial_moved(t) - before, (int64_t)size, 1, 0);
    free(values);
}

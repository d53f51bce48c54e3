/* A launch with periodic halos moves no more than what each part lacks of its window. */
#include "tests/bytes/bytes.h"
#include "tests/support/kernels.h"

#include <stdlib.h>

/* A cell counts as often as a window holds it. */
static int64_t cells_lacked(const cleave_view *in, const int8_t *homes, const cleave_part *part,
                            const cleave_cut *cut) {
    int64_t lacked = 0, first[3], length[3];
    for (int d = 0; d < 3; d++) {
        first[d] = part->begin[d] * cut->finer - cut->before[d] + in->shape[d];
        length[d] = (part->end[d] - part->begin[d]) * cut->finer + cut->before[d] + cut->after[d];
    }
    for (int64_t i = first[0]; i < first[0] + length[0]; i++)
        for (int64_t j = first[1]; j < first[1] + length[1]; j++)
            for (int64_t k = first[2]; k < first[2] + length[2]; k++)
                lacked +=
                    homes[(i % in->shape[0] * in->shape[1] + j % in->shape[1]) * in->shape[2] +
                          k % in->shape[2]] != part->device;
    return lacked;
}

static cleave_status fill_halos(cleave_view leader, cleave_view in, const cleave_cut *cut) {
    return cleave_launch(
        cleave_runtime_of(in),
        &CLEAVE_TASK(.kernel = &idle_kernel,
                     CLEAVE_ARGS(cleave_over(leader), cleave_cut_as(cleave_in(in), cut))),
        NULL);
}

BYTES_PROPERTY(periodic_halos_move_once, 30) {
    random_source *r = &t->random;
    trial_start(t, 0);
    cleave_cut cut = CLEAVE_CUT(.boundary = CLEAVE_PERIODIC, .finer = random_between(r, 1, 2));
    cleave_array_spec spec =
        CLEAVE_ARRAY(.dtype = CLEAVE_INT64, .ndim = 3, .layout.grid_axes = random_between(r, 1, 3));
    for (int d = 0; d < 3; d++) {
        spec.shape[d] = random_between(r, 2, 10);
        cut.before[d] = random_between(r, 0, 2);
        cut.after[d] = random_between(r, 0, 2);
    }
    cleave_view leader = cleave_new_array(t->runtime, &spec);
    for (int d = 0; d < 3; d++)
        spec.shape[d] *= cut.finer;
    spec.padding = 2 * random_between(r, 0, 1);
    cleave_view in = cleave_new_array(t->runtime, &spec);
    int8_t *homes = malloc((size_t)cleave_count(in));
    for (cleave_part part = {0}; cleave_next_part(in, &part);) {
        OK(submit_set(part.view, 1, CLEAVE_ON(part.device)));
        for (int64_t i = part.begin[0]; i < part.end[0]; i++)
            for (int64_t j = part.begin[1]; j < part.end[1]; j++)
                for (int64_t k = part.begin[2]; k < part.end[2]; k++)
                    homes[(i * in.shape[1] + j) * in.shape[2] + k] = (int8_t)part.device;
    }
    int64_t least = 0, before = trial_moved(t);
    for (cleave_part part = {0}; cleave_next_part(leader, &part);)
        least += cells_lacked(&in, homes, &part, &cut) * (int64_t)sizeof(int64_t);
    free(homes);
    OK(fill_halos(leader, in, &cut));
    OK(fill_halos(leader, in, &cut));
    trial_bound(trial_moved(t) - before, least, 1, 0);
}

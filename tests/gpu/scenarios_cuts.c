/* Launches with periodic halos and ragged rows, under every failure. */
#include "tests/gpu/scenario.h"

/* Each part's cells become the first cells of its window. */
static cleave_status launch_cut(cleave_view out, cleave_view in, const cleave_cut *cut) {
    const affine_params same = {1, 0};
    return cleave_launch(
        cleave_runtime_of(out),
        &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(same),
                     CLEAVE_ARGS(cleave_out(out), cleave_cut_as(cleave_in(in), cut))),
        NULL);
}

SCENARIO(periodic_halos, 0) {
    const cleave_cut ring = CLEAVE_CUT(.halo = 1, .boundary = CLEAVE_PERIODIC);
    cleave_view plain, padded;
    CLEAVE_TRY(try_counting(rt, 4, &plain));
    CLEAVE_TRY(cleave_array_create(
        rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(4), .layout.parts = 2, .padding = 1),
        &padded));
    CLEAVE_TRY(launch_cut(padded, plain, &ring));
    CLEAVE_TRY(launch_cut(plain, padded, &ring));
    TRY_HOLDS(plain, int64_t, 2, 3, 0, 1);
    return CLEAVE_OK;
}

typedef struct ragged {
    cleave_view firsts, entries, offsets;
} ragged;

static cleave_status take_first_entries(void *context) {
    const ragged *r = context;
    return launch_cut(r->firsts, r->entries, &CLEAVE_CUT(.offsets = &r->offsets));
}

SCENARIO(ragged_rows_in_a_replay, 0) {
    ragged r;
    cleave_recording *recording;
    CLEAVE_TRY(try_counting(rt, 2, &r.firsts));
    CLEAVE_TRY(try_counting(rt, 6, &r.entries));
    r.offsets = cleave_index(r.entries, "1::2");
    CLEAVE_TRY(cleave_record(rt, take_first_entries, &r, &recording));
    CLEAVE_TRY(submit_set(cleave_at(r.entries, 0, 0), 9, 0));
    CLEAVE_TRY(cleave_replay(recording, 1, NULL));
    TRY_HOLDS(r.firsts, int64_t, 1, 3);
    return CLEAVE_OK;
}

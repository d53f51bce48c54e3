/* Scenarios for recording and replaying, traces and statistics. */
#include "tests/gpu/scenario.h"

static cleave_status reverse_and_double(void *context) {
    cleave_view x = *(const cleave_view *)context;
    CLEAVE_TRY(cleave_assign(x, cleave_index(x, "::-1"), NULL));
    return submit_affine(x, x, 2, 0, 0);
}

SCENARIO(replay, 0) {
    cleave_view x;
    cleave_recording *recording;
    CLEAVE_TRY(try_counting(rt, 2, &x));
    CLEAVE_TRY(cleave_trace_begin(rt));
    CLEAVE_TRY(cleave_record(rt, reverse_and_double, &x, &recording));
    CLEAVE_TRY(cleave_replay(recording, 2, NULL));
    TRY_HOLDS(x, int64_t, 8, 0);
    cleave_file *file;
    CLEAVE_TRY(cleave_file_begin("/dev/null", &file));
    return cleave_file_end(file, cleave_trace_end(rt, file, file));
}

SCENARIO(reports, 0) {
    cleave_view x;
    CLEAVE_TRY(cleave_trace_begin(rt));
    CLEAVE_TRY(try_counting(rt, 2, &x));
    CLEAVE_TRY(cleave_stats_set_text(rt, "key", "value"));
    TRY_HOLDS(x, int64_t, 0, 1);
    cleave_file *file;
    CLEAVE_TRY(cleave_file_begin("/dev/null", &file));
    cleave_status status = cleave_stats_write(rt, file);
    return cleave_file_end(file,
                           status == CLEAVE_OK ? cleave_trace_end_all(rt, file, file) : status);
}

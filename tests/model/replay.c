/* Replay. The recorded bodies are random assignments and evictions; between two replays,
 * other steps move and change the data. */
#include "tests/model/model.h"

#include <stdlib.h>

#define MOST_ASSIGNMENTS 5

typedef struct loop {
    model *model;
    struct assignment {
        cleave_view to, from;
        cleave_stream *stream;
        bool evicts;
    } assignments[MOST_ASSIGNMENTS];
    int count;
} loop;

static cleave_status body(void *context) {
    const loop *l = context;
    for (const struct assignment *a = l->assignments; a < l->assignments + l->count; a++) {
        CLEAVE_TRY(cleave_assign(a->to, a->from, &CLEAVE_OPTIONS(.stream = a->stream)));
        if (a->evicts)
            CLEAVE_TRY(cleave_evict(a->to, 0, NULL));
    }
    return CLEAVE_OK;
}

static void apply_passes(const loop *l, int64_t passes) {
    for (int64_t i = 0; i < passes * l->count; i++) {
        const struct assignment *a = &l->assignments[i % l->count];
        char *values = model_load(l->model, a->from);
        model_store(l->model, a->to, values);
        free(values);
    }
}

static void disturb(model *m) {
    model_write_random(m, model_view(m));
    cleave_view view = model_view(m);
    OK(cleave_evict_from_range(view, model_devices(m), NULL));
}

MODEL_STEP(record_and_replay, 4) {
    loop l = {.model = m};
    for (int tries = 0; tries < 40 && l.count < MOST_ASSIGNMENTS; tries++) {
        struct assignment a = {.to = model_view(m)};
        a.from = model_view(m);
        a.stream = model_stream(m);
        a.evicts = random_one_in(&m->random, 6);
        if (cleave_dtype_equal(a.to.dtype, a.from.dtype) && model_fit(m, &a.from, &a.to))
            l.assignments[l.count++] = a;
    }
    cleave_recording *recording;
    OK(cleave_record(m->runtime, body, &l, &recording));
    apply_passes(&l, 1);
    for (int64_t replays = random_between(&m->random, 1, 3); replays > 0; replays--) {
        int64_t times = random_between(&m->random, 0, 3);
        if (random_one_in(&m->random, 2))
            disturb(m);
        OK(cleave_replay(recording, times, MODEL_OPTIONS(m)));
        apply_passes(&l, times);
    }
    cleave_recording_destroy(recording);
}

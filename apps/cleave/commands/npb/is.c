/* IS: ranks integer keys by counting them. A key's rank is the number of smaller keys. */
#include "npb.h"

#include <cleave/kernel.h>

/* The keys come in rows, since a jump in the sequence costs more than a key. */
CLEAVE_DEFINE_KERNEL(is_draw_keys, (row), out(int32_t, keys), value(int64_t, key_limit)) {
    uint64_t state = npb_skip(NPB_SEED, 4 * row * CLEAVE_LENGTH(keys, 1));
    for (int64_t i = 0; i < CLEAVE_LENGTH(keys, 1); i++)
        CLEAVE_REF(keys, row, i) = is_draw_key(&state, key_limit);
}

CLEAVE_DEFINE_KERNEL(is_count_keys, (i), in(int32_t, keys), sum(int32_t, counts)) {
    CLEAVE_CONTRIBUTE(counts, 1, CLEAVE_REF(keys, i));
}

/* Once the keys are in order, the first of each value must stand at that value's rank. */
CLEAVE_DEFINE_KERNEL(is_count_misplaced, (i), in(int32_t, sorted, .before = {1}),
                     in(int64_t, ranks, .whole = true), sum(int64_t, misplaced)) {
    int32_t key = CLEAVE_REF(sorted, i), previous = i > 0 ? CLEAVE_REF(sorted, i - 1) : -1;
    CLEAVE_CONTRIBUTE(misplaced, key < previous || (key > previous && CLEAVE_REF(ranks, key) != i));
}

#ifndef CLEAVE_GPU_PASS
#include "app.h"

#include <inttypes.h>

typedef struct ranking {
    const is_class *c;
    int64_t steps;
    cleave_view keys;
    cleave_view counts, ranks;     /* for each value that a key can have */
    cleave_view positions, probed; /* of the keys whose ranks are published, and those keys */
    cleave_view found;             /* their ranks in each step */
} ranking;

static cleave_status start(void *state) {
    const ranking *r = state;
    return is_draw_keys(cleave_reshape(r->keys, 2, (int64_t[]){-1, 32}), r->c->key_limit, NULL);
}

static cleave_status solve(void *state) {
    ranking *r = state;
    for (int64_t t = 1; t <= r->steps; t++) {
        cleave_view found = cleave_at(r->found, 0, t - 1);
        CLEAVE_TRY(CLEAVE_FILL(cleave_at(r->keys, 0, t), t, NULL));
        CLEAVE_TRY(CLEAVE_FILL(cleave_at(r->keys, 0, t + IS_STEPS), r->c->key_limit - t, NULL));
        CLEAVE_TRY(is_count_keys(r->keys, r->counts, NULL));
        CLEAVE_TRY(
            cleave_scan(&r->ranks, r->counts, CLEAVE_SUM, 0, &CLEAVE_OPTIONS(.exclusive = true)));
        CLEAVE_TRY(cleave_gather(&r->probed, r->keys, r->positions, 0, NULL));
        CLEAVE_TRY(cleave_gather(&found, r->ranks, r->probed, 0, NULL));
    }
    return CLEAVE_OK;
}

static cleave_status count_right_ranks(const ranking *r, double *right) {
    const cleave_buffer *found;
    CLEAVE_TRY(cleave_acquire(r->found, CLEAVE_IN, &found));
    *right = 0;
    for (int64_t t = 1; t <= r->steps && t <= IS_STEPS; t++)
        for (int i = 0; i < IS_PROBES; i++)
            *right +=
                CLEAVE_AT2(int64_t, *found, t - 1, i) == is_published_rank(r->c->probes[i], t);
    cleave_release(found);
    return CLEAVE_OK;
}

static cleave_status count_misplaced(npb *b, const ranking *r, int64_t *count) {
    CLEAVE_SCOPE();
    cleave_view sorted = {0}, misplaced = CLEAVE_NEW(b->runtime, CLEAVE_INT64);
    CLEAVE_TRY(cleave_sort(&sorted, r->keys, NULL));
    CLEAVE_TRY(is_count_misplaced(sorted, r->ranks, misplaced, NULL));
    return cleave_read(misplaced, count, sizeof *count);
}

cleave_status npb_is(npb *b, double *right_ranks) {
    CLEAVE_SCOPE();
    cleave_runtime *rt = b->runtime;
    const is_class *c = &is_classes[b->size_class];
    ranking r = {c, npb_steps(b, IS_STEPS)};
    if (r.steps >= c->key_limit)
        return app_usage(b->app, "--steps must be below %" PRId64 ", as the keys are",
                         c->key_limit);
    r.keys = CLEAVE_NEW(rt, CLEAVE_INT32, CLEAVE_SHAPE(c->keys), .layout.parts = b->parts);
    r.counts = CLEAVE_NEW(rt, CLEAVE_INT32, CLEAVE_SHAPE(c->key_limit), .layout.parts = 1);
    r.positions = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(IS_PROBES), .layout.parts = 1);
    r.found = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(r.steps, IS_PROBES), .layout.parts = 1);
    for (int i = 0; i < IS_PROBES; i++)
        CLEAVE_TRY(CLEAVE_FILL(cleave_at(r.positions, 0, i), c->probes[i].position, NULL));
    CLEAVE_TRY(npb_time(b, start, solve, &r));
    if (cleave_is_dry_run(b->runtime))
        return CLEAVE_OK;

    int64_t misplaced;
    CLEAVE_TRY(count_right_ranks(&r, right_ranks));
    CLEAVE_TRY(npb_check(b, "the number of right ranks", *right_ranks, IS_STEPS * IS_PROBES, 0));
    CLEAVE_TRY(count_misplaced(b, &r, &misplaced));
    return npb_check(b, "the number of misplaced keys", (double)misplaced, 0, 0);
}

#endif

/* Folds of consecutive elements. */
#include "ops/reduce/cpu_fold.h"

atomic_bool reduce_avoids_avx2;

static each_loop wide_loop(const loop_table *loops, cleave_reduction op, number_type wide) {
    switch (op) {
    case CLEAVE_PROD:
        return loops->multiply_each[wide];
    case CLEAVE_AND:
        return loops->and_each;
    case CLEAVE_OR:
        return loops->or_each;
    case CLEAVE_XOR:
        return loops->xor_each;
    default:
        return loops->sums[wide].add_each;
    }
}

const loop_table *fastest_loops(void) {
#ifdef __x86_64__
    if (!reduce_avoids_avx2 && __builtin_cpu_supports("avx2"))
        return &avx2_loops;
#endif
    return &portable_loops;
}

void worker_start(worker *w, const cleave_call *call) {
    describe_reduction(call, &w->job);
    const loop_table *loops = fastest_loops();
    const reduce_step *step = &w->job.step;
    w->adds = step->op != CLEAVE_PROD && !is_bitwise(step->op);
    w->wide = wide_type_of(step->result_type);
    w->wide_size = number_size(w->wide);
    w->sums = loops->sums[step->in_type];
    w->fold_wide = wide_loop(loops, step->op, w->wide);
    int64_t size = w->job.item_size;
    w->turn = size == 4 ? loops->turn_words : size == 8 ? loops->turn_long_words : NULL;
    w->keys = loops->keys[w->job.key_type];
}

void fill_with_identity(const worker *w, char *values, int64_t count) {
    memset(values, w->job.step.op == CLEAVE_AND ? 0xFF : 0, (size_t)(count * w->wide_size));
    for (int64_t i = 0; w->job.step.op == CLEAVE_PROD && i < count; i++) {
        if (w->wide == NUMBER_INT64)
            *(wide_integer *)(values + i * w->wide_size) = 1;
        else
            *(wide_real *)(values + i * w->wide_size) = 1;
    }
}

/* Only sums have loops for every type. */
void fold_each(const worker *w, char *values, const char *elements, int64_t count) {
    number_type type = w->job.step.in_type;
    wide_value converted[STRIP_WIDTH];
    if (only_adds(w)) {
        w->sums.add_each(values, elements, count);
    } else if (type == w->wide) {
        w->fold_wide(values, elements, count);
    } else {
        number_convert_run(w->wide, converted, type, elements, count);
        w->fold_wide(values, converted, count);
    }
}

void store_wide(const worker *w, sequence s, int64_t block, const char *wide) {
    wide_value value = {0};
    if (w->wide_size == sizeof value)
        memcpy(&value, wide, sizeof value);
    else
        memcpy(&value, wide, sizeof value.integer);
    store_fold(&w->job.step, s.out + block * w->job.out_block_stride, value);
}

/* Bits do not carry, so integers are folded as they lie, a word at a time, and widened last. */
static void fold_rounds_of_bits(const worker *w, char *lanes, const char *elements,
                                int64_t rounds) {
    const int64_t word = sizeof(wide_integer), round = LANES * w->job.item_size / word;
    wide_integer narrow[LANES];
    fill_with_identity(w, (char *)narrow, LANES);
    for (int64_t at = 0; at < rounds * round; at += LANES)
        w->fold_wide(narrow, elements + at * word, min64(LANES, rounds * round - at));
    for (int64_t half = LANES / 2; half >= round; half /= 2)
        w->fold_wide(narrow, narrow + half, half);
    fold_each(w, lanes, (const char *)narrow, LANES);
}

static void fold_rounds(const worker *w, char *lanes, const char *elements, int64_t rounds,
                        bool prefetches) {
    bool is_integer_mean = wide_type_of(w->job.step.in_type) != w->wide;
    if (is_bitwise(w->job.step.op) && w->job.step.in_type != NUMBER_BOOL) {
        fold_rounds_of_bits(w, lanes, elements, rounds);
    } else if (!w->adds || (is_integer_mean && w->job.item_size == 8)) {
        for (int64_t i = 0; i < rounds; i++)
            fold_each(w, lanes, elements + i * LANES * w->job.item_size, LANES);
    } else if (is_integer_mean) {
        /* A lane of narrower integers has the same exact sum as an integer and as a double. */
        int64_t exact[LANES] = {0};
        w->sums.add_rounds(exact, elements, rounds, prefetches);
        for (int l = 0; l < LANES; l++)
            ((wide_real *)lanes)[l] += (wide_real)exact[l];
    } else {
        w->sums.add_rounds(lanes, elements, rounds, prefetches);
    }
}

/* `count` elements from number `at` of one block. */
static void fold_in_block(const worker *w, char *lanes, int64_t at, const char *elements,
                          int64_t count, bool prefetches) {
    int64_t size = w->job.item_size, lane = at % LANES;
    int64_t before = min64((LANES - lane) % LANES, count), after = (count - before) % LANES;
    if (at == 0)
        fill_with_identity(w, lanes, LANES);
    if (before > 0)
        fold_each(w, lanes + lane * w->wide_size, elements, before);
    if (count - before >= LANES)
        fold_rounds(w, lanes, elements + before * size, (count - before) / LANES, prefetches);
    if (after > 0)
        fold_each(w, lanes, elements + (count - after) * size, after);
}

void finish_block(const worker *w, sequence s, int64_t block, char *lanes) {
    int64_t used = min64(job_block_length(&w->job, block), LANES);
    if (used == LANES && w->adds && w->wide == NUMBER_FLOAT64) {
        /* Memory idles between two blocks, so the commonest case makes no calls. */
        wide_real *reals = (wide_real *)lanes;
#pragma GCC unroll 8
        for (int half = LANES / 2; half > 0; half /= 2)
            for (int l = 0; l < half; l++)
                reals[l] += reals[l + half];
    } else {
        for (int64_t half = LANES / 2; half > 0; half /= 2)
            w->fold_wide(lanes, lanes + half * w->wide_size, min64(half, used - half));
    }
    store_wide(w, s, block, lanes);
}

void fold_onwards(const worker *w, sequence s, fold_cursor *cursor, const char *elements,
                  int64_t count, bool prefetches) {
    const reduce_job *job = &w->job;
    char *lanes = (char *)cursor->lanes;
    int64_t begin = cursor->position, end = min64(begin + count, job->step.length);
    for (int64_t at = max64(begin, 0), taken; at < end; at += taken) {
        int64_t block = at < job->step.block ? 0 : at / job->step.block;
        int64_t done = at - block * job->step.block;
        int64_t length = job_block_length(job, block);
        taken = min64(end - at, length - done);
        fold_in_block(w, lanes, done, elements + (at - begin) * job->item_size, taken, prefetches);
        if (done + taken == length)
            finish_block(w, s, block, lanes);
    }
    cursor->position += count;
}

/* The CPU kernel. It takes blocks one by one where their elements lie close together, and
 * otherwise a strip of neighbouring sequences at a time, row by row. */
#include "core/error.h"
#include "core/strided.h"
#include "ops/reduce/loops.h"

#include <stdlib.h>

#define PIECE 256
#define STRIP_WIDTH 1024
#define NARROWEST_STRIP 16
#define TREE_DEPTH 6 /* the strips of wide values that folding LANES lanes has in hand at once */

/* Blocks that are gathered together if rows are interleaved, so that each cache line that is read
 * serves several rows. */
#define SLAB_BLOCKS 32
#define GATHER_COLUMNS 16

atomic_bool reduce_avoids_avx2;

typedef struct worker {
    reduce_job job;
    sum_loops sums;
    each_loop fold_wide;
    key_loops keys;
    bool multiplies;
    number_type wide;
    int64_t wide_size;
    char *scratch;
} worker;

static void fill_with_identity(const worker *w, char *values, int64_t count) {
    memset(values, 0, (size_t)(count * w->wide_size));
    for (int64_t i = 0; w->multiplies && i < count; i++) {
        if (w->wide == NUMBER_INT64)
            *(wide_integer *)(values + i * w->wide_size) = 1;
        else
            *(wide_real *)(values + i * w->wide_size) = 1;
    }
}

/* Folds element i into wide value i. Only sums have loops for every type. */
static void fold_each(const worker *w, char *values, const char *elements, int64_t count) {
    number_type type = w->job.step.in_type;
    wide_value converted[STRIP_WIDTH];
    if (!w->multiplies && wide_type_of(type) == w->wide) {
        w->sums.add_each(values, elements, count);
    } else if (type == w->wide) {
        w->fold_wide(values, elements, count);
    } else {
        number_convert_run(w->wide, converted, type, elements, count);
        w->fold_wide(values, converted, count);
    }
}

/* Starts the lanes, with as many whole rounds as have a fast loop. Returns the elements taken. */
static int64_t start_lanes(const worker *w, char *lanes, const char *elements, int64_t length) {
    bool is_integer_mean = wide_type_of(w->job.step.in_type) != w->wide;
    if (w->multiplies || (is_integer_mean && w->job.item_size == 8)) {
        fill_with_identity(w, lanes, LANES);
        return 0;
    }
    /* A lane of narrower integers has the same exact sum as an integer and as a double. */
    int64_t exact[LANES];
    w->sums.sum_rounds(is_integer_mean ? (void *)exact : lanes, elements, length / LANES);
    if (is_integer_mean)
        number_convert_run(w->wide, lanes, NUMBER_INT64, exact, LANES);
    return length - length % LANES;
}

static void store_wide(const worker *w, sequence s, int64_t block, const char *wide) {
    wide_value value = {0};
    if (w->wide_size == sizeof value)
        memcpy(&value, wide, sizeof value);
    else
        memcpy(&value, wide, sizeof value.integer);
    store_fold(&w->job.step, s.out + block * w->job.out_block_stride, value);
}

static void fold_block(const worker *w, sequence s, int64_t block, const char *elements) {
    _Alignas(64) wide_complex storage[LANES];
    char *lanes = (char *)storage;
    int64_t length = job_block_length(&w->job, block), used = min64(length, LANES);
    for (int64_t i = start_lanes(w, lanes, elements, length); i < length; i += LANES)
        fold_each(w, lanes, elements + i * w->job.item_size, min64(length - i, LANES));
    for (int64_t half = LANES / 2; half > 0; half /= 2)
        w->fold_wide(lanes, lanes + half * w->wide_size, min64(half, used - half));
    store_wide(w, s, block, lanes);
}

typedef struct leading_block {
    int64_t sequence;
    bool exists;
    widest_key key;
} leading_block;

/* Only the best piece is searched further, so the long pass need not track positions. */
static void locate_in_block(const worker *w, sequence s, int64_t block, const char *elements,
                            leading_block *leader) {
    const int64_t size = w->job.item_size, flip = w->job.flip;
    int64_t length = job_block_length(&w->job, block), best = 0;
    widest_key least = w->keys.least(elements, min64(PIECE, length), flip);
    for (int64_t i = PIECE; i < length; i += PIECE) {
        widest_key key = w->keys.least(elements + i * size, min64(PIECE, length - i), flip);
        best = key < least ? i : best;
        least = key < least ? key : least;
    }
    /* A block that does not beat an earlier one cannot win, whichever element stands for it. */
    if (!leader->exists || least < leader->key) {
        best += w->keys.find(elements + best * size, min64(PIECE, length - best), flip, least);
        leader->exists = true;
        leader->key = least;
    }
    store_extreme(&w->job, s, block, best);
}

/* Copies `rows` rows of a sequence, a few columns at a time if the rows are interleaved. */
static void gather_rows(const reduce_job *job, element_run row, int64_t rows, int64_t row_stride,
                        char *to) {
    int64_t stride = job_stride(job);
    int64_t columns = rows > 1 && abs64(row_stride) < abs64(stride) ? GATHER_COLUMNS : row.count;
    for (int64_t at = 0; at < row.count; at += columns) {
        strided_copy copy = {.to = to + at * job->item_size,
                             .from = row.first + at * stride,
                             .width = job->item_size,
                             .depth = 2,
                             .axis = {{rows, row.count * job->item_size, row_stride},
                                      {min64(columns, row.count - at), job->item_size, stride}}};
        strided_simplify(&copy);
        strided_run(&copy);
    }
}

/* Elements [begin, end) of a sequence in one piece: in place if they are, else in the scratch. */
static const char *contiguous_elements(const worker *w, sequence s, int64_t begin, int64_t end) {
    const reduce_job *job = &w->job;
    const job_axis *inner = &job->along.axis[job->along.depth - 1];
    for (int64_t at = begin; at < end;) {
        element_run run = job_run(job, s, at);
        if (at == begin && run.count >= end - begin && inner->in_stride == job->item_size)
            return run.first;
        int64_t rows = 1, row_stride = 0;
        run.count = min64(run.count, end - at);
        if (job->along.depth > 1 && run.count == inner->count) {
            int64_t row = (job->step.skip + at) / inner->count % inner[-1].count;
            rows = min64((end - at) / inner->count, inner[-1].count - row);
            row_stride = inner[-1].in_stride;
        }
        gather_rows(job, run, rows, row_stride, w->scratch + (at - begin) * job->item_size);
        at += rows * run.count;
    }
    return w->scratch;
}

static int64_t blocks_per_slab(const reduce_job *job) {
    const job_axis *inner = &job->along.axis[job->along.depth - 1];
    bool interleaved = job->along.depth > 1 && abs64(inner[-1].in_stride) < abs64(inner->in_stride);
    return interleaved ? min64(SLAB_BLOCKS, job->blocks) : 1;
}

static void reduce_block_by_block(const worker *w) {
    const reduce_job *job = &w->job;
    const reduce_step *step = &job->step;
    int64_t slab = blocks_per_slab(job), slabs = ceil_div(job->blocks, slab);
    leading_block leader = {0};
    for (int64_t i = 0; i < job->sequences * slabs; i++) {
        int64_t which = job->across ? i % job->sequences : i / slabs;
        sequence s = job_sequence(job, which);
        if (which != leader.sequence)
            leader = (leading_block){which};
        int64_t first = (job->across ? i / job->sequences : i % slabs) * slab;
        int64_t end = min64(first + slab, job->blocks);
        const char *elements =
            contiguous_elements(w, s, first * step->block, min64(end * step->block, step->length));
        for (int64_t block = first; block < end;
             block++, elements += step->block * job->item_size) {
            if (finds_extreme(step->op))
                locate_in_block(w, s, block, elements, &leader);
            else
                fold_block(w, s, block, elements);
        }
    }
}

/* One block of `width` neighbouring sequences. The scratch holds a row, then the running values. */
typedef struct strip {
    sequence first;
    job_axis across; /* its count is the width */
    int64_t block, rows;
} strip;

#define STRIP_BYTES (STRIP_WIDTH * (int64_t)sizeof(wide_value))

static const char *strip_row(const worker *w, const strip *s, int64_t row) {
    const reduce_job *job = &w->job;
    const char *from = s->first.in + (s->block * job->step.block + row) * job_stride(job);
    if (s->across.in_stride == job->item_size)
        return from;
    strided_run(&(strided_copy){.to = w->scratch,
                                .from = from,
                                .width = job->item_size,
                                .depth = 1,
                                .axis = {{s->across.count, job->item_size, s->across.in_stride}}});
    return w->scratch;
}

static sequence strip_sequence(const strip *s, int64_t i) {
    return (sequence){s->first.in + i * s->across.in_stride,
                      s->first.out + i * s->across.out_stride,
                      s->first.first_index + i * s->across.index_stride};
}

/* Folds lanes `lane`, `lane + spacing`, ... into `values`: the tree of job.h, depth first. */
static void fold_lanes(const worker *w, const strip *s, int64_t lane, int64_t spacing,
                       char *values) {
    if (spacing == LANES) {
        fill_with_identity(w, values, s->across.count);
        for (int64_t row = lane; row < s->rows; row += LANES)
            fold_each(w, values, strip_row(w, s, row), s->across.count);
        return;
    }
    fold_lanes(w, s, lane, 2 * spacing, values);
    if (lane + spacing < s->rows) {
        char *others = values + s->across.count * w->wide_size;
        fold_lanes(w, s, lane + spacing, 2 * spacing, others);
        w->fold_wide(values, others, s->across.count);
    }
}

static void fold_strip(const worker *w, const strip *s) {
    char *values = w->scratch + STRIP_BYTES;
    fold_lanes(w, s, 0, 1, values);
    for (int64_t i = 0; i < s->across.count; i++)
        store_wide(w, strip_sequence(s, i), s->block, values + i * w->wide_size);
}

static void locate_in_strip(const worker *w, const strip *s) {
    char *keys = w->scratch + STRIP_BYTES;
    int16_t rows[STRIP_WIDTH];
    memset(keys, 0, (size_t)(s->across.count * w->job.item_size));
    memset(rows, 0, (size_t)s->across.count * sizeof *rows);
    for (int64_t row = 0; row < s->rows; row++)
        w->keys.improve(keys, rows, strip_row(w, s, row), s->across.count, w->job.flip,
                        (int16_t)row);
    for (int64_t i = 0; i < s->across.count; i++)
        store_extreme(&w->job, strip_sequence(s, i), s->block, rows[i]);
}

static void reduce_strip_by_strip(const worker *w) {
    const reduce_job *job = &w->job;
    job_axis inner = job->kept.axis[job->kept.depth - 1];
    for (int64_t block = 0; block < job->blocks; block++) {
        strip s = {.across = inner, .block = block, .rows = job_block_length(job, block)};
        for (int64_t first = 0; first < job->sequences; first += s.across.count) {
            s.first = job_sequence(job, first);
            s.across.count = min64(STRIP_WIDTH, inner.count - first % inner.count);
            if (finds_extreme(job->step.op))
                locate_in_strip(w, &s);
            else
                fold_strip(w, &s);
        }
    }
}

static void choose_loops(worker *w) {
    const loop_table *loops = &portable_loops;
#ifdef __x86_64__
    if (!reduce_avoids_avx2 && __builtin_cpu_supports("avx2"))
        loops = &avx2_loops;
#endif
    const reduce_step *step = &w->job.step;
    w->multiplies = step->op == CLEAVE_PROD;
    w->wide = wide_type_of(step->result_type);
    w->wide_size = number_size(w->wide);
    w->sums = loops->sums[step->in_type];
    w->fold_wide = w->multiplies ? loops->multiply_each[w->wide] : loops->sums[w->wide].add_each;
    w->keys = loops->keys[w->job.key_type];
}

cleave_status reduce_cpu(const cleave_call *call) {
    worker w;
    const reduce_job *job = &w.job;
    describe_reduction(call, &w.job);
    choose_loops(&w);
    bool in_strips = (job->across || job->step.length < LANES) &&
                     job->kept.axis[job->kept.depth - 1].count >= NARROWEST_STRIP;
    w.scratch =
        malloc((size_t)(in_strips ? (1 + TREE_DEPTH) * STRIP_BYTES
                                  : blocks_per_slab(job) * job->step.block * job->item_size));
    if (!w.scratch)
        return out_of_memory();
    if (in_strips)
        reduce_strip_by_strip(&w);
    else
        reduce_block_by_block(&w);
    free(w.scratch);
    return CLEAVE_OK;
}

/* The CPU kernel. It takes blocks one by one where their elements lie close together, and
 * otherwise a strip of neighbouring sequences at a time, row by row. */
#include "core/error.h"
#include "core/strided.h"
#include "ops/reduce/cpu_fold.h"
#include "ops/reduce/cpu_interleaved.h"

#include <stdlib.h>

#define PIECE 256
#define NARROWEST_STRIP 16
#define TREE_DEPTH 6 /* the strips of wide values that folding LANES lanes has in hand at once */

typedef struct leading_block {
    bool exists, is_latest;
    bool is_elsewhere; /* in another sequence, so that an equal key may yet come first */
    widest_key key;
} leading_block;

/* The long pass does not track positions. A block that does not beat an earlier one cannot win,
 * whichever element stands for it, and most do not. One that may is taken in pieces, of which only
 * the best is searched further. */
static void locate_in_block(const worker *w, sequence s, int64_t block, const char *elements,
                            leading_block *leader) {
    const int64_t size = w->job.item_size, flip = w->job.flip;
    int64_t length = job_block_length(&w->job, block), best = 0;
    widest_key to_beat = leader->key + leader->is_elsewhere;
    if (leader->exists && !leader->is_latest && w->keys.least(elements, length, flip) >= to_beat) {
        store_extreme(&w->job, s, block, 0);
        return;
    }
    widest_key least = w->keys.least(elements, min64(PIECE, length), flip);
    for (int64_t i = PIECE; i < length; i += PIECE) {
        widest_key key = w->keys.least(elements + i * size, min64(PIECE, length - i), flip);
        best = key < least ? i : best;
        least = key < least ? key : least;
    }
    leader->is_latest = !leader->exists || least < to_beat;
    if (leader->is_latest) {
        best += w->keys.find(elements + best * size, min64(PIECE, length - best), flip, least);
        *leader = (leading_block){.exists = true, .is_latest = true, .key = least};
    }
    store_extreme(&w->job, s, block, best);
}

static void locate_by_index(const worker *w, sequence s, int64_t block) {
    const reduce_job *job = &w->job;
    const char *x = job_run(job, s, block * job->step.block).first;
    widest_key least = GREATEST_KEY;
    int64_t least_index = INT64_MAX, best = 0;
    for (int64_t i = 0; i < job_block_length(job, block); i++, x += job_stride(job)) {
        widest_key key = w->keys.least(x, 1, job->flip);
        int64_t index = *(const int64_t *)(x + index_offset(job->item_size));
        if (key < least || (key == least && index < least_index)) {
            least = key;
            least_index = index;
            best = i;
        }
    }
    store_extreme(job, s, block, best);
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
        strided_copy copy = {.to = w->scratch + (at - begin) * job->item_size,
                             .from = run.first,
                             .width = job->item_size,
                             .depth = 2,
                             .axis = {{rows, run.count * job->item_size, row_stride},
                                      {run.count, job->item_size, inner->in_stride}}};
        strided_simplify(&copy);
        strided_run(&copy);
        at += rows * run.count;
    }
    return w->scratch;
}

static void reduce_block(const worker *w, sequence s, int64_t block, leading_block *leader) {
    const reduce_job *job = &w->job;
    if (job->step.by_index) {
        locate_by_index(w, s, block);
        return;
    }
    int64_t begin = block * job->step.block, length = job_block_length(job, block);
    const char *elements = contiguous_elements(w, s, begin, begin + length);
    if (finds_extreme(job->step.op)) {
        locate_in_block(w, s, block, elements, leader);
    } else {
        fold_cursor cursor;
        cursor.position = begin;
        fold_onwards(w, s, &cursor, elements, length, elements != w->scratch);
    }
}

static void reduce_block_by_block(const worker *w) {
    const reduce_job *job = &w->job;
    int64_t together = job->across || job->step.inner_axes ? 1 : job->blocks;
    leading_block leader = {0};
    for (int64_t first = 0; first < job->blocks; first += together) {
        for (int64_t which = 0; which < job->sequences; which++) {
            sequence s = job_sequence(job, which);
            leader.exists &= job->step.has_one_result;
            leader.is_elsewhere = true;
            for (int64_t block = first; block < first + together; block++)
                reduce_block(w, s, block, &leader);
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
    const char *from = job_run(job, s->first, s->block * job->step.block + row).first;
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

cleave_status reduce_cpu(const cleave_call *call) {
    worker w;
    const reduce_job *job = &w.job;
    worker_start(&w, call);
    if (job->step.axis == CLEAVE_ALL_AXES && !finds_extreme(job->step.op) &&
        interleaved_axis(job) >= 0)
        return fold_interleaved_rows(&w);
    bool in_strips = !job->step.by_index && (job->across || job->step.length < LANES) &&
                     job->kept.axis[job->kept.depth - 1].count >= NARROWEST_STRIP;
    w.scratch = malloc(
        (size_t)(in_strips ? (1 + TREE_DEPTH) * STRIP_BYTES : job->step.block * job->item_size));
    if (!w.scratch)
        return out_of_memory();
    if (in_strips)
        reduce_strip_by_strip(&w);
    else
        reduce_block_by_block(&w);
    free(w.scratch);
    return CLEAVE_OK;
}

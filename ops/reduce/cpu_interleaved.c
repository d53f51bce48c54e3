/* A *band* of neighbouring rows is read column by column, since that is the order of memory.
 *
 * Rows shorter than a block continue one another's lanes, so they are turned into C order in the
 * cache. Longer ones are folded side by side, each in lanes of its own. The *head* of such a row,
 * up to its first block, belongs to the previous row's last, and takes a second sweep. */
#include "ops/reduce/cpu_interleaved.h"

#include "core/error.h"
#include "core/strided.h"

#include <stdlib.h>

/* Rows are turned this many bytes of each column at a time, or more if they are so short that they
 * would not fill the second. */
#define TURNED_COLUMN_BYTES 256
#define TURNED_BYTES (16 * KIB)

/* Rows side by side take this much of each column. */
#define SWEPT_COLUMN_BYTES (4 * KIB)

#define MOST_ROUNDS ((int64_t)4)
#define NO_ROW (-1)

typedef struct band {
    const worker *worker;
    sequence sequence;
    int64_t columns, row_stride;
    int64_t start, rows; /* the position of its first element, and its height */
    char *scratch;
    int64_t pitch; /* of turned rows, or of slots */
} band;

int interleaved_axis(const reduce_job *job) {
    int axis = -1;
    int64_t least = abs64(job_stride(job));
    for (int a = 0; a < job->along.depth - 1; a++) {
        int64_t stride = abs64(job->along.axis[a].in_stride);
        if (stride > 0 && stride < least) {
            least = stride;
            axis = a;
        }
    }
    return axis;
}

/* Columns from `column` on that lie evenly apart. */
static element_run columns_from(const band *b, int64_t column) {
    return job_run(&b->worker->job, b->sequence, b->start + column);
}

/* A line's worth of columns at most, from one row on. */
static void turn_plainly(const band *b, char *to, const char *from, int64_t columns, int64_t row) {
    const int64_t size = b->worker->job.item_size;
    strided_run(&(strided_copy){.to = to + row * b->pitch,
                                .from = from + row * b->row_stride,
                                .width = size,
                                .depth = 2,
                                .axis = {{columns, size, job_stride(&b->worker->job)},
                                         {b->rows - row, b->pitch, b->row_stride}}});
}

static void turn_band(const band *b) {
    const worker *w = b->worker;
    const int64_t size = w->job.item_size, stride = job_stride(&w->job), width = CACHE_LINE / size;
    const int64_t fast_rows = w->turn && b->row_stride == size ? b->rows / 4 * 4 : 0;
    for (int64_t column = 0; column < b->columns;) {
        element_run run = columns_from(b, column);
        for (int64_t k = 0; k < run.count; k += width) {
            char *to = b->scratch + (column + k) * size;
            int64_t count = min64(width, run.count - k), done = count == width ? fast_rows : 0;
            /* After the last columns come the first of the next band. */
            int64_t ahead = k + width < run.count ? width * stride : b->rows * size - k * stride;
            if (done > 0)
                w->turn(to, b->pitch, run.first + k * stride, stride, done, ahead);
            if (done < b->rows)
                turn_plainly(b, to, run.first + k * stride, count, done);
        }
        column += run.count;
    }
}

static void fold_turned(const band *b, fold_cursor *onward) {
    turn_band(b);
    int64_t together = b->pitch == b->columns * b->worker->job.item_size ? b->rows : 1;
    for (int64_t row = 0; row < b->rows; row += together)
        fold_onwards(b->worker, b->sequence, onward, b->scratch + row * b->pitch,
                     together * b->columns, false);
}

/* The scratch holds LANES *slots*, each with a wide value for every row. Column c goes to slot
 * c + turn, so a block's lane 0 is the slot of the column at which it ends. */
typedef struct sweeper {
    band band;
    int64_t turn;
    int64_t ahead; /* bytes to the column that is prefetched */
    /* Lists of the rows whose blocks begin at each column, modulo the block's length. */
    int16_t first_row[LONG_BLOCK], next_row[STRIP_WIDTH];
} sweeper;

static char *slot_of(const sweeper *s, int64_t column, int64_t row) {
    const band *b = &s->band;
    return b->scratch + ((column + s->turn) & (LANES - 1)) * b->pitch + row * b->worker->wide_size;
}

/* Exchanges a row's lanes with `lanes`, for a block that begins at `column`. */
static void swap_lanes(const sweeper *s, int64_t column, int64_t row, wide_complex *lanes) {
    const int64_t words = s->band.worker->wide_size / (int64_t)sizeof(uint64_t);
    for (int64_t word = 0; word < words; word++) {
        for (int64_t l = 0; l < LANES; l++) {
            uint64_t held;
            char *own = slot_of(s, column + l, row) + word * (int64_t)sizeof held;
            char *given = (char *)lanes + (l * words + word) * (int64_t)sizeof held;
            memcpy(&held, own, sizeof held);
            memcpy(own, given, sizeof held);
            memcpy(given, &held, sizeof held);
        }
    }
}

/* Starts the rows' blocks that begin at `column`, and stores those that end there. */
static void cross_blocks(const sweeper *s, int64_t column, bool stores) {
    const band *b = &s->band;
    for (int64_t row = s->first_row[column % LONG_BLOCK]; row != NO_ROW; row = s->next_row[row]) {
        _Alignas(CACHE_LINE) wide_complex lanes[LANES];
        int64_t position = b->start + row * b->columns + column;
        fill_with_identity(b->worker, (char *)lanes, LANES);
        swap_lanes(s, column, row, lanes);
        if (stores && position > 0 && position <= b->worker->job.step.length)
            finish_block(b->worker, b->sequence, position / LONG_BLOCK - 1, (char *)lanes);
    }
}

static void fold_columns(const sweeper *s, int64_t column, const char *from, int64_t count) {
    const band *b = &s->band;
    const worker *w = b->worker;
    const int64_t size = w->job.item_size, all = count * b->rows;
    wide_complex gathered[STRIP_WIDTH];
    if (b->row_stride != size) {
        strided_run(&(strided_copy){.to = (char *)gathered,
                                    .from = from,
                                    .width = size,
                                    .depth = 1,
                                    .axis = {{b->rows, size, b->row_stride}}});
        fold_each(w, slot_of(s, column, 0), (const char *)gathered, all);
    } else if (only_adds(w)) {
        w->sums.add_runs(slot_of(s, column, 0), from, all, 1, 0, s->ahead);
    } else {
        for (int64_t at = 0; at < all; at += STRIP_WIDTH)
            fold_each(w, slot_of(s, column, at), from + at * size, min64(STRIP_WIDTH, all - at));
    }
}

/* Each slot takes its columns of several rounds at once, and so passes through the cache once. */
static void add_rounds(const sweeper *s, int64_t column, const char *from, int64_t rounds) {
    const band *b = &s->band;
    const int64_t stride = job_stride(&b->worker->job);
    for (int64_t l = 0; l < LANES; l++) {
        bool is_near_end = abs64(s->ahead) >= (LANES - l) * abs64(stride);
        b->worker->sums.add_runs(slot_of(s, column + l, 0), from + l * stride, b->rows, rounds,
                                 LANES * stride,
                                 s->ahead + (is_near_end ? (rounds - 1) * LANES * stride : 0));
    }
}

/* Takes up to `most` columns in which no block begins but at the first, and returns how many. */
static int64_t fold_stretch(const sweeper *s, int64_t column, const char *from, int64_t most) {
    const band *b = &s->band;
    const int64_t size = b->worker->job.item_size;
    /* Columns may follow one another in memory, as their slots do. */
    const bool is_dense = b->row_stride == size && job_stride(&b->worker->job) == b->rows * size &&
                          b->pitch == b->rows * b->worker->wide_size;
    most = min64(most, is_dense ? LANES - (column + s->turn) % LANES : MOST_ROUNDS * LANES);
    int64_t count = 1;
    while (count < most && s->first_row[(column + count) % LONG_BLOCK] == NO_ROW)
        count++;
    if (is_dense) {
        fold_columns(s, column, from, count);
    } else if (count >= LANES && b->row_stride == size && only_adds(b->worker)) {
        count -= count % LANES;
        add_rounds(s, column, from, count / LANES);
    } else {
        for (int64_t i = 0; i < count; i++)
            fold_columns(s, column + i, from + i * job_stride(&b->worker->job), 1);
    }
    return count;
}

static void sweep(const sweeper *s, int64_t end, bool takes_heads) {
    const band *b = &s->band;
    element_run run = {0};
    for (int64_t column = 0, count; column < end; column += count) {
        cross_blocks(s, column, takes_heads || column >= LONG_BLOCK);
        if (takes_heads && column + 1 == end)
            return;
        run = run.count > 0 ? run : columns_from(b, column);
        count = fold_stretch(s, column, run.first, run.count);
        run.count -= count;
        run.first += run.count > 0 ? count * job_stride(&b->worker->job) : 0;
    }
}

/* `onward` has come as far as the band's start, and is left at its end. */
static void fold_side_by_side(const band *b, fold_cursor *onward) {
    const worker *w = b->worker;
    sweeper s = {*b, .ahead = ceil_div(SWEPT_COLUMN_BYTES, b->rows * w->job.item_size) *
                              job_stride(&w->job)};
    int64_t longest_head = 0, last_begin = 0;
    memset(s.first_row, NO_ROW, sizeof s.first_row);
    for (int16_t row = 0; row < b->rows; row++) {
        last_begin = -(b->start + row * b->columns) & (LONG_BLOCK - 1);
        longest_head = max64(longest_head, last_begin);
        s.next_row[row] = s.first_row[last_begin];
        s.first_row[last_begin] = row;
    }
    fill_with_identity(w, b->scratch, LANES * b->pitch / w->wide_size);
    sweep(&s, b->columns, false);

    /* Each row's lanes go on in the next row. */
    wide_complex last[LANES] = {{0}};
    swap_lanes(&s, last_begin, b->rows - 1, last);
    memmove(b->scratch + w->wide_size, b->scratch, (size_t)(LANES * b->pitch - w->wide_size));
    s.turn = b->columns;
    swap_lanes(&s, -b->start & (LONG_BLOCK - 1), 0, onward->lanes);
    sweep(&s, longest_head + 1, true);
    memcpy(onward->lanes, last, sizeof last);
    onward->position += b->rows * b->columns;
    if (onward->position == w->job.step.length)
        finish_block(w, b->sequence, w->job.blocks - 1, (char *)onward->lanes);
}

cleave_status fold_interleaved_rows(const worker *w) {
    const reduce_job *job = &w->job;
    const job_axis *across = &job->along.axis[interleaved_axis(job)];
    band b = {w, job_sequence(job, 0), .columns = 1, .row_stride = across->in_stride};
    for (const job_axis *inner = across + 1; inner < job->along.axis + job->along.depth; inner++)
        b.columns *= inner->count;
    bool turns = b.columns < LONG_BLOCK;
    int64_t size = job->item_size;
    int64_t most_rows = turns ? max64(TURNED_COLUMN_BYTES / size, TURNED_BYTES / (b.columns * size))
                              : min64(SWEPT_COLUMN_BYTES / size, STRIP_WIDTH);
    most_rows = min64(most_rows, across->count);
    b.pitch = turns ? b.columns * size : most_rows * w->wide_size;
    /* Or the rows, or a row's lanes, would all fall in a few sets of the cache. */
    if (b.pitch % KIB == 0)
        b.pitch += CACHE_LINE;
    b.scratch = aligned_alloc(CACHE_LINE,
                              (size_t)round_up((turns ? most_rows : LANES) * b.pitch, CACHE_LINE));
    if (!b.scratch)
        return out_of_memory();
    int64_t row = job->step.skip / b.columns;
    fold_cursor onward = {.position = row * b.columns - job->step.skip};
    for (; onward.position < job->step.length; row += b.rows) {
        b.start = onward.position;
        b.rows = min64(min64(most_rows, across->count - row % across->count),
                       ceil_div(job->step.length - b.start, b.columns));
        if (turns)
            fold_turned(&b, &onward);
        else
            fold_side_by_side(&b, &onward);
    }
    free(b.scratch);
    return CLEAVE_OK;
}

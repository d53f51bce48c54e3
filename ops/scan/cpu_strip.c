/* Moves a strip's batches between the task's arguments and the first cache. */
#include "ops/scan/cpu_strip.h"

#include "ops/base/plane_copy.h"
#include "ops/base/streaming.h"

/* Fewer columns than this are turned into rows for segments, which would each pay for a batch. */
#define FEWEST_INTERLEAVED 8

/* The states of so long a row of a batch stay in the first cache, and their levels fall on
 * different sets. A longer one would ask for more lines at once than a core can fetch. */
#define WIDEST_STRIP_BYTES 1920

/* The input is asked for this far ahead, a slice at a time, so that it arrives while others are
 * computed on. */
#define AHEAD_BYTES (8 * KIB)
#define SLICE_LENGTH 256

/* A strip costs about as much as this many elements. */
#define SMALLEST_STRIP 64

/* Takes the innermost axis out of a nest if its strips would be too small. */
static short_axis take_short_axis(short_nest *kept, int64_t length) {
    const short_axis *inner = &kept->axis[kept->depth - 1];
    if (kept->depth > 1 && inner->count * length < SMALLEST_STRIP && inner[-1].count > inner->count)
        return kept->axis[--kept->depth];
    return (short_axis){1};
}

void each_strip(const scan_job *job, void (*visit)(strip *s)) {
    short_nest kept = job->kept;
    const short_axis turns = take_short_axis(&kept, job->length);
    const short_axis *inner = &kept.axis[kept.depth - 1];
    const int64_t room = BATCH_WORDS / element_words(job->step.rule);
    const bool is_across = abs64(inner->stride[SCAN_IN]) < abs64(job->stride[SCAN_IN]);
    strip s;
    s.job = job;
    s.loops = scan_loops_for(&job->step.rule);
    s.sequences = *inner;
    s.is_interleaved =
        is_across && inner->count >= (job->step.output == GIVES_SEGMENTS ? FEWEST_INTERLEAVED : 2);
    const int64_t width = is_across ? WIDEST_STRIP_BYTES / number_size(job->step.rule.batch_type)
                                    : min64(max64(room / max64(job->length, 1), 1),
                                            STRIP_STATE_WORDS / state_words(job->step.rule));
    for (int64_t first = 0; first * turns.count < job->sequences; first += s.sequences.count) {
        s.sequences.count = min64(width, inner->count - first % inner->count);
        s.batch_length = room / s.sequences.count;
        if (s.is_interleaved && job->step.output != GIVES_SEGMENTS &&
            s.sequences.count < inner->count)
            s.batch_length = 1; /* which needs no gathering */
        short_locate(&kept, first, s.at);
        for (int64_t turn = 0; turn < turns.count; turn++) {
            visit(&s);
            for (int k = 0; k < SHORT_OPERANDS; k++)
                s.at[k] += turns.stride[k];
        }
    }
    finish_streaming();
}

/* Where a batch lies in an argument. */
typedef struct plane {
    char *data;
    int64_t size, rows, row_stride, columns, column_stride;
} plane;

ALWAYS_INLINE plane plane_of(const strip *s, scan_argument k, number_type type, int64_t begin,
                             int64_t count) {
    const int64_t along = s->job->stride[k], across = s->sequences.stride[k];
    char *data = s->job->data[k] + s->at[k] + begin * along;
    return s->is_interleaved
               ? (plane){data, number_size(type), count, along, s->sequences.count, across}
               : (plane){data, number_size(type), s->sequences.count, across, count, along};
}

static bool has_dense_rows(const plane *p) {
    return p->columns == 1 || p->column_stride == p->size;
}

static bool is_dense(const plane *p) {
    return has_dense_rows(p) && (p->rows == 1 || p->row_stride == p->columns * p->size);
}

/* A compiler drops the call of a function that only prefetches. */
ALWAYS_INLINE void prefetch_bytes(const char *from, int64_t offset, int64_t bytes) {
    for (int64_t at = offset; at < offset + bytes; at += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)at), 0, 2); // NOLINT
}

void strip_prefetch(strip *s, int64_t elements) {
    const int64_t bytes = elements * number_size(s->job->step.in_type);
    if (s->dense_input)
        prefetch_bytes(s->dense_input, s->prefetched, bytes);
    s->prefetched += bytes;
}

const void *strip_read(strip *s, int64_t begin, int64_t count) {
    const scan_step *step = &s->job->step;
    const plane p = plane_of(s, SCAN_IN, step->in_type, begin, count);
    const int64_t row_bytes = p.columns * p.size;
    const bool has_gaps = s->is_interleaved && p.row_stride != row_bytes;
    const void *elements = p.data;
    s->dense_input = is_dense(&p) && !has_gaps ? p.data : NULL;
    s->prefetched = AHEAD_BYTES;
    /* A processor would not guess where a strip goes on after the end of its row. */
    for (int64_t row = 0; has_gaps && has_dense_rows(&p) && row < p.rows; row++)
        prefetch_bytes(p.data, (row + max64(AHEAD_BYTES / row_bytes, p.rows)) * p.row_stride,
                       row_bytes);
    if (!is_dense(&p)) {
        plane_copy((char *)&s->narrow, p.data, p.size,
                   (struct strided_axis){p.rows, row_bytes, p.row_stride},
                   (struct strided_axis){p.columns, p.size, p.column_stride});
        elements = &s->narrow;
    }
    if (number_same_bits(step->in_type, step->rule.batch_type))
        return elements;
    number_convert_run(step->rule.batch_type, &s->in, step->in_type, elements, p.rows * p.columns);
    return &s->in;
}

void strip_write(strip *s, int64_t begin, int64_t count, const void *values) {
    const scan_step *step = &s->job->step;
    const plane p = plane_of(s, SCAN_OUT, step->out_type, begin, count);
    if (!number_same_bits(step->out_type, step->rule.batch_type)) {
        number_convert_run(step->out_type, &s->narrow, step->rule.batch_type, values,
                           p.rows * p.columns);
        values = &s->narrow;
    }
    if (step->streams && is_dense(&p))
        stream_bytes(p.data, values, p.rows * p.columns * p.size);
    else
        plane_copy(p.data, values, p.size,
                   (struct strided_axis){p.rows, p.row_stride, p.columns * p.size},
                   (struct strided_axis){p.columns, p.column_stride, p.size});
}

void strip_reset(strip *s) {
    const scan_rule r = s->job->step.rule;
    const int64_t width = s->sequences.count;
    for (int w = 0; w < state_words(r); w++) {
        const uint64_t word = value_word(r, scan_identity(r), w % value_words(r));
        for (int64_t i = 0; i < width; i++)
            s->states[w * width + i] = word;
    }
}

void strip_advance(strip *s, int64_t position, const void *x, void *y, int64_t count) {
    const scan_rule *r = &s->job->step.rule;
    const int64_t size = number_size(r->batch_type), width = s->sequences.count;
    const int64_t slice = s->is_interleaved ? max64(SLICE_LENGTH / width, 1) : 0;
    for (int64_t at = 0; s->is_interleaved && at < count; at += slice) {
        const int64_t rows = min64(slice, count - at), offset = at * width * size;
        strip_prefetch(s, rows * width);
        s->loops->across(r, s->states, width, position + at, (const char *)x + offset,
                         y ? (char *)y + offset : NULL, rows);
    }
    for (int64_t i = 0; !s->is_interleaved && i < width; i++) {
        scan_state state = strip_state(s, i);
        for (int64_t at = 0, length; at < count; at += length) {
            const int64_t offset = (i * count + at) * size;
            length = min64(SLICE_LENGTH - (position + at) % SLICE_LENGTH, count - at);
            strip_prefetch(s, length);
            s->loops->along(r, &state, position + at, (const char *)x + offset,
                            y ? (char *)y + offset : NULL, length);
        }
        strip_set_state(s, i, &state);
    }
}

void strip_results(const strip *s, void *values) {
    const scan_rule r = s->job->step.rule;
    for (int64_t i = 0; i < s->sequences.count; i++) {
        const scan_state state = strip_state(s, i);
        element_store(r, r.batch_type, (char *)values + i * number_size(r.batch_type),
                      unscale(r, state_value(r, &state)));
    }
}

void strip_results_of_nothing(const strip *s, void *values) {
    const scan_rule r = s->job->step.rule;
    any_element nothing;
    element_store(r, r.batch_type, &nothing, result_of_nothing(r));
    number_repeat(r.batch_type, values, &nothing, s->sequences.count);
}

/* Moves a strip's batches between the task's arguments and the first cache. */
#include "ops/scan/cpu_strip.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Fewer columns than this are turned into rows, since they would not fill the vectors. */
#define FEWEST_INTERLEAVED 8

void each_strip(const scan_job *job, void (*visit)(strip *s)) {
    const loop_axis *inner = &job->kept.axis[job->kept.depth - 1];
    const int64_t room = BATCH_WORDS / element_words(job->step.rule);
    const bool is_across = abs64(inner->stride[SCAN_IN]) < abs64(job->stride[SCAN_IN]);
    strip s;
    s.job = job;
    s.loops = scan_loops_for(&job->step.rule);
    s.sequences = *inner;
    s.is_interleaved = is_across && inner->count >= FEWEST_INTERLEAVED;
    const int64_t width = min64(is_across ? inner->count : max64(room / max64(job->length, 1), 1),
                                min64(room, STRIP_STATE_WORDS / state_words(job->step.rule)));
    for (int64_t first = 0; first < job->sequences; first += s.sequences.count) {
        s.sequences.count = min64(width, inner->count - first % inner->count);
        s.batch_length = room / s.sequences.count;
        loop_locate(&job->kept, first, s.at);
        visit(&s);
    }
#ifdef __x86_64__
    _mm_sfence(); /* locks do not order streamed stores */
#endif
}

static loop_block batch_of(const strip *s, scan_argument k, int64_t begin, int64_t count) {
    loop_axis positions = {.count = count};
    positions.stride[k] = s->job->stride[k];
    loop_block batch = {.rows = s->is_interleaved ? positions : s->sequences,
                        .columns = s->is_interleaved ? s->sequences : positions};
    batch.offset[k] = s->at[k] + begin * positions.stride[k];
    return batch;
}

const void *strip_read(strip *s, int64_t begin, int64_t count) {
    const scan_step *step = &s->job->step;
    const loop_block batch = batch_of(s, SCAN_IN, begin, count);
    const char *elements = s->job->data[SCAN_IN] + batch.offset[SCAN_IN];
    if (!block_is_dense(&batch, SCAN_IN, number_size(step->in_type))) {
        block_gather(&batch, SCAN_IN, s->job->data[SCAN_IN], number_size(step->in_type),
                     &s->narrow);
        elements = (const char *)&s->narrow;
    }
    if (number_same_bits(step->in_type, step->rule.wide))
        return elements;
    number_convert_run(step->rule.wide, &s->in, step->in_type, elements, block_count(&batch));
    return &s->in;
}

WIDE_VECTORS static void make_nans_one(double *parts, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        parts[i] = one_nan(parts[i]);
}

/* Past the caches, so that the output is not read first. */
static void stream_bytes(char *to, const char *from, int64_t bytes) {
    int64_t at = 0;
#ifdef __x86_64__
    at = min64((int64_t)(-(uintptr_t)to % CACHE_LINE), bytes);
    memcpy(to, from, (size_t)at);
    for (; at + CACHE_LINE <= bytes; at += CACHE_LINE)
        for (int64_t k = at; k < at + CACHE_LINE; k += (int64_t)sizeof(__m128i))
            _mm_stream_si128((void *)(to + k), _mm_loadu_si128((const void *)(from + k)));
#endif
    memcpy(to + at, from + at, (size_t)(bytes - at));
}

void strip_write(strip *s, int64_t begin, int64_t count, void *values) {
    const scan_step *step = &s->job->step;
    const loop_block batch = batch_of(s, SCAN_OUT, begin, count);
    const int64_t size = number_size(step->out_type);
    if (step->rule.wide != NUMBER_INT64)
        make_nans_one(values, block_count(&batch) * element_words(step->rule));
    if (!number_same_bits(step->out_type, step->rule.wide)) {
        number_convert_run(step->out_type, &s->narrow, step->rule.wide, values,
                           block_count(&batch));
        values = &s->narrow;
    }
    if (step->streams && block_is_dense(&batch, SCAN_OUT, size))
        stream_bytes(s->job->data[SCAN_OUT] + batch.offset[SCAN_OUT], values,
                     block_count(&batch) * size);
    else
        block_scatter(&batch, SCAN_OUT, s->job->data[SCAN_OUT], size, values);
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
    if (s->is_interleaved) {
        s->loops->across(r, s->states, s->sequences.count, position, x, y, count);
        return;
    }
    for (int64_t i = 0; i < s->sequences.count; i++) {
        const int64_t row = i * count * number_size(r->wide);
        scan_state state = strip_state(s, i);
        s->loops->along(r, &state, position, (const char *)x + row, y ? (char *)y + row : NULL,
                        count);
        strip_set_state(s, i, &state);
    }
}

void strip_results(const strip *s, void *values) {
    const scan_rule r = s->job->step.rule;
    for (int64_t i = 0; i < s->sequences.count; i++) {
        const scan_state state = strip_state(s, i);
        element_store(r, r.wide, (char *)values + i * number_size(r.wide),
                      unscale(r, state_value(r, &state)));
    }
}

void strip_results_of_nothing(const strip *s, void *values) {
    const scan_rule r = s->job->step.rule;
    any_element nothing;
    element_store(r, r.wide, &nothing, result_of_nothing(r));
    number_repeat(r.wide, values, &nothing, s->sequences.count);
}

/* The CPU kernel of a segmented reduction. Its segments lie wholly in its input. */
#include "ops/scan/cpu_strip.h"

/* Gives `result` one value for each sequence, from `count` positions that end a segment. */
static void take_last_batch(strip *s, int64_t position, const char *x, int64_t count,
                            char *result) {
    const int64_t size = number_size(s->job->step.rule.batch_type);
    if (s->is_interleaved) {
        strip_advance(s, position, x, NULL, count - 1);
        strip_advance(s, position + count - 1, x + (count - 1) * s->sequences.count * size, result,
                      1);
    } else {
        strip_advance(s, position, x, NULL, count);
        strip_results(s, result);
    }
}

static void reduce_long_segment(strip *s, int64_t segment, int64_t begin, int64_t end) {
    strip_reset(s);
    for (int64_t count; begin < end; begin += count) {
        count = strip_batch_length(s, begin, end);
        const void *x = strip_read(s, begin - s->job->step.position, count);
        if (begin + count < end)
            strip_advance(s, begin, x, NULL, count);
        else
            take_last_batch(s, begin, x, count, (char *)s->out);
    }
    strip_write(s, segment, 1, s->out);
}

/* `count` segments whose elements, and whose results, fit a batch. */
static void reduce_short_segments(strip *s, int64_t first, const int64_t *offsets, int64_t count) {
    const scan_step *step = &s->job->step;
    const int64_t length = offsets[count] - offsets[0], size = number_size(step->rule.batch_type);
    const int64_t width = s->sequences.count;
    const char *x =
        length > 0 ? strip_read(s, offsets[0] - step->position, length) : (char *)&s->in;
    if (!s->is_interleaved && length > 0)
        strip_prefetch(s, length * width);
    for (int64_t i = 0; !s->is_interleaved && i < width; i++)
        s->loops->segments(&step->rule, offsets, offsets[0], x + i * length * size,
                           (char *)s->out + i * count * size, count);
    for (int64_t i = 0; s->is_interleaved && i < count; i++) {
        char *result = (char *)s->out + i * width * size;
        if (offsets[i] == offsets[i + 1]) {
            strip_results_of_nothing(s, result);
            continue;
        }
        strip_reset(s);
        take_last_batch(s, offsets[i], x + (offsets[i] - offsets[0]) * width * size,
                        offsets[i + 1] - offsets[i], result);
    }
    strip_write(s, first, count, s->out);
}

static void read_offsets(const scan_job *job, int64_t first, int64_t count, int64_t *offsets) {
    const loop_block run = {.offset = {first * job->stride[SCAN_OFFSETS]},
                            .rows = {1},
                            .columns = {count, {job->stride[SCAN_OFFSETS]}}};
    block_storage narrow;
    block_gather(&run, 0, job->data[SCAN_OFFSETS], number_size(job->step.offset_type), &narrow);
    number_convert_run(NUMBER_INT64, offsets, job->step.offset_type, &narrow, count);
}

static void reduce_strip(strip *s) {
    int64_t offsets[BLOCK_LENGTH];
    for (int64_t first = 0, count; first < s->job->segments; first += count) {
        count = min64(s->job->segments - first, BLOCK_LENGTH - 1);
        read_offsets(s->job, first, count + 1, offsets);
        for (int64_t i = 0, end; i < count; i = max64(end, i + 1)) {
            const int64_t most = min64(i + s->batch_length, count);
            for (end = i; end < most && offsets[end + 1] - offsets[i] <= s->batch_length;)
                end++;
            if (end > i)
                reduce_short_segments(s, first + i, offsets + i, end - i);
            else
                reduce_long_segment(s, first + i, offsets[i], offsets[i + 1]);
        }
    }
}

cleave_status segments_cpu(const cleave_call *call) {
    scan_job job;
    describe_scan(call, &job);
    each_strip(&job, reduce_strip);
    return CLEAVE_OK;
}

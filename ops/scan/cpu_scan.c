/* The CPU kernels of a scan. */
#include "ops/scan/cpu_strip.h"

static bool gives_every_result(const scan_step *step) {
    return step->output == GIVES_INCLUSIVE || step->output == GIVES_EXCLUSIVE;
}

/* Whole sequences that fit a batch need no states. */
static bool is_one_batch(const strip *s) {
    const scan_step *step = &s->job->step;
    return gives_every_result(step) && !s->is_interleaved && !step->reads_carry &&
           !step->writes_carry && s->job->length <= s->batch_length;
}

/* Exclusive results are the inclusive ones, stored one position later. In a batch of rows each
 * row's last then lands on the next one's first, which is put right afterwards. */
static void *shifted_results(strip *s) {
    const scan_step *step = &s->job->step;
    const int64_t position = s->is_interleaved ? s->sequences.count : 1;
    return (char *)s->out +
           (step->output == GIVES_EXCLUSIVE ? position * number_size(step->rule.batch_type) : 0);
}

static void scan_one_batch(strip *s) {
    const scan_job *job = s->job;
    s->loops->rows(&job->step.rule, strip_read(s, 0, job->length), shifted_results(s), job->length,
                   s->sequences.count);
    if (job->step.output == GIVES_EXCLUSIVE) {
        const int64_t size = number_size(job->step.rule.batch_type);
        const loop_block firsts = {.rows = {1},
                                   .columns = {s->sequences.count, {job->length * size}}};
        strip_results_of_nothing(s, &s->narrow);
        block_scatter(&firsts, 0, s->out, size, &s->narrow);
    }
    strip_write(s, 0, job->length, s->out);
}

/* `lasts` holds each sequence's result before the batch, and receives that after it. */
static void write_exclusive(strip *s, int64_t begin, int64_t count, batch_storage *lasts) {
    const int64_t size = number_size(s->job->step.rule.batch_type), width = s->sequences.count;
    char *out = (char *)s->out, *last = (char *)lasts;
    if (s->is_interleaved) {
        memcpy(out, last, (size_t)(width * size));
        memcpy(last, out + count * width * size, (size_t)(width * size));
    }
    for (int64_t i = 0; !s->is_interleaved && i < width; i++) {
        memcpy(out + i * count * size, last + i * size, (size_t)size);
        memcpy(last + i * size, out + (i + 1) * count * size, (size_t)size);
    }
    strip_write(s, begin, count, out);
}

static void load_states(strip *s) {
    const scan_job *job = s->job;
    const loop_block words = {.offset = {s->at[SCAN_CARRY]},
                              .rows = {state_words(job->step.rule), {job->stride[SCAN_CARRY]}},
                              .columns = {s->sequences.count, {s->sequences.stride[SCAN_CARRY]}}};
    block_gather(&words, 0, job->data[SCAN_CARRY], WORD_BYTES, s->states);
}

static char *sequence_in(const strip *s, scan_argument k, int64_t i) {
    return s->job->data[k] ? s->job->data[k] + s->at[k] + i * s->sequences.stride[k] : NULL;
}

static void finish_strip(strip *s) {
    const scan_job *job = s->job;
    if (job->step.output == GIVES_LAST) {
        strip_results(s, s->out);
        strip_write(s, 0, 1, s->out);
    }
    if (!job->step.writes_carry && job->step.output != GIVES_SPAN_TOTALS)
        return;
    for (int64_t i = 0; i < s->sequences.count; i++) {
        const scan_state state = strip_state(s, i);
        finish_sequence(job->step.rule, job, sequence_in(s, SCAN_OUT, i),
                        sequence_in(s, SCAN_CARRY, i), &state);
    }
}

static void scan_strip(strip *s) {
    const scan_job *job = s->job;
    const scan_step *step = &job->step;
    if (is_one_batch(s)) {
        scan_one_batch(s);
        return;
    }
    batch_storage lasts;
    if (step->reads_carry)
        load_states(s);
    else
        strip_reset(s);
    if (step->output == GIVES_EXCLUSIVE && step->reads_carry)
        strip_results(s, &lasts);
    else if (step->output == GIVES_EXCLUSIVE)
        strip_results_of_nothing(s, &lasts);
    for (int64_t begin = 0, count; begin < job->length; begin += count) {
        count = strip_batch_length(s, step->position + begin, step->position + job->length);
        strip_advance(s, step->position + begin, strip_read(s, begin, count),
                      gives_every_result(step) ? shifted_results(s) : NULL, count);
        if (step->output == GIVES_EXCLUSIVE)
            write_exclusive(s, begin, count, &lasts);
        else if (step->output == GIVES_INCLUSIVE)
            strip_write(s, begin, count, s->out);
    }
    finish_strip(s);
}

cleave_status scan_cpu(const cleave_call *call) {
    scan_job job;
    describe_scan(call, &job);
    each_strip(&job, scan_strip);
    return CLEAVE_OK;
}

cleave_status skip_spans_cpu(const cleave_call *call) {
    scan_job job;
    describe_scan(call, &job);
    for (int64_t sequence = 0; sequence < job.sequences; sequence++)
        skip_spans(job.step.rule, &job, sequence, 1);
    return CLEAVE_OK;
}

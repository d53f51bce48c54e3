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

/* Exclusive results are the inclusive ones, stored one position later. Within a batch of rows each
 * row's last then lands on the next one's first, and `firsts` go there afterwards. */
static void *shifted_results(strip *s) {
    const scan_step *step = &s->job->step;
    const int64_t position = s->is_interleaved ? s->sequences.count : 1;
    return (char *)s->out +
           (step->output == GIVES_EXCLUSIVE ? position * number_size(step->rule.wide) : 0);
}

static void put_firsts(strip *s, const void *firsts, int64_t first_stride, int64_t count) {
    const int64_t size = number_size(s->job->step.rule.wide);
    const int64_t stride = (s->is_interleaved ? 1 : count) * size;
    for (int64_t word = 0; word < size; word += WORD_BYTES)
        for (int64_t i = 0; i < s->sequences.count; i++)
            memcpy((char *)s->out + i * stride + word,
                   (const char *)firsts + i * first_stride + word, WORD_BYTES);
}

static void scan_one_batch(strip *s) {
    const scan_job *job = s->job;
    s->loops->rows(&job->step.rule, strip_read(s, 0, job->length), shifted_results(s), job->length,
                   s->sequences.count);
    if (job->step.output == GIVES_EXCLUSIVE) {
        any_element nothing;
        batch_store(job->step.rule, &nothing, 0, result_of_nothing(job->step.rule));
        put_firsts(s, &nothing, 0, job->length);
    }
    strip_write(s, 0, job->length, s->out);
}

static void put_state_values(const strip *s, bool has_elements, void *to) {
    const scan_rule r = s->job->step.rule;
    batch_store(r, to, 0, result_of_nothing(r));
    if (!has_elements)
        number_repeat(r.wide, (char *)to + number_size(r.wide), to, s->sequences.count - 1);
    for (int64_t i = 0; has_elements && i < s->sequences.count; i++) {
        const scan_state state = strip_state(s, i);
        batch_store(r, to, i, state_value(r, &state));
    }
}

/* `lasts` holds each sequence's result before the batch, and receives that after it. */
static void write_exclusive(strip *s, int64_t begin, int64_t count, batch_storage *lasts) {
    const int64_t size = number_size(s->job->step.rule.wide), width = s->sequences.count;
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

static void finish_strip(strip *s) {
    const scan_job *job = s->job;
    if (job->step.output == GIVES_LAST) {
        put_state_values(s, true, s->out);
        strip_write(s, 0, 1, s->out);
    }
    if (!job->step.writes_carry && job->step.output != GIVES_SPAN_TOTALS)
        return;
    for (int64_t i = 0; i < s->sequences.count; i++) {
        const scan_state state = strip_state(s, i);
        finish_sequence(job->step.rule, job, s->at, &state);
        for (int k = 0; k < LOOP_OPERANDS; k++)
            s->at[k] += s->sequences.stride[k];
    }
}

static void scan_strip(strip *s) {
    const scan_job *job = s->job;
    const scan_step *step = &job->step;
    if (is_one_batch(s)) {
        scan_one_batch(s);
        return;
    }
    if (step->reads_carry)
        load_states(s);
    else
        strip_reset(s);
    batch_storage lasts;
    if (step->output == GIVES_EXCLUSIVE)
        put_state_values(s, step->reads_carry, &lasts);
    /* Batches of rows end with a group or a part of one, as the vector loops like. */
    const int64_t length = s->is_interleaved
                               ? s->batch_length
                               : (int64_t)1 << (63 - __builtin_clzll((uint64_t)s->batch_length));
    for (int64_t begin = 0, count; begin < job->length; begin += count) {
        count = min64(length - (step->position + begin) % length, job->length - begin);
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
    each_strip(&job, max64(BATCH_WORDS / element_words(job.step.rule) / job.length, 1), scan_strip);
    return CLEAVE_OK;
}

cleave_status skip_spans_cpu(const cleave_call *call) {
    scan_job job;
    describe_scan(call, &job);
    for (int64_t sequence = 0; sequence < job.sequences; sequence++)
        skip_spans(job.step.rule, &job, sequence);
    return CLEAVE_OK;
}

/* Describes one task of a scan to its kernel. */
#include "ops/scan/job.h"

/* A tile of so many columns reads whole sectors, and has a whole group of each. */
#define TILE_COLUMN_BITS(rule) (tile_thread_bits(rule) - SCAN_RADIX_BITS)

void describe_scan(const cleave_call *call, scan_job *job) {
    const scan_step *step = call->params;
    const cleave_buffer *in = &call->args[step->argument[SCAN_IN]];
    int64_t shape[CLEAVE_MAX_DIMS], strides[SHORT_OPERANDS][CLEAVE_MAX_DIMS] = {{0}};
    *job = (scan_job){.step = *step, .length = in->shape[step->axis]};
    for (int k = 0; k < SCAN_ARGUMENTS; k++) {
        if (step->argument[k] < 0)
            continue;
        const cleave_buffer *buffer = &call->args[step->argument[k]];
        job->data[k] = buffer->data;
        job->stride[k] = buffer->strides[k <= SCAN_CARRY ? step->axis : 0];
        if (k <= SCAN_CARRY)
            memcpy(strides[k], buffer->strides, sizeof strides[k]);
        if (k == SCAN_OFFSETS)
            job->segments = buffer->count - 1;
    }
    memcpy(shape, in->shape, sizeof shape);
    shape[step->axis] = 1;
    if (step->output == GIVES_SPAN_TOTALS) {
        shape[step->axis] = job->length / SCAN_SPAN;
        job->length = SCAN_SPAN;
        strides[SCAN_IN][step->axis] *= SCAN_SPAN;
        strides[SCAN_OUT][step->axis] *= value_words(step->rule);
    }
    loop_nest kept;
    loop_init(&kept, in->ndim, shape,
              (const int64_t *const[LOOP_OPERANDS]){strides[0], strides[1], strides[2]});
    job->kept = short_nest_of(&kept);
    job->sequences = loop_count(&kept);
}

static int bits_to_hold(int64_t value) {
    return value == 0 ? 0 : 64 - __builtin_clzll((uint64_t)value);
}

/* A tile is no longer than it takes to hold its sequences, and is then as wide as it can be. */
tile_shape tile_shape_for(const scan_step *step, int64_t sequences, int64_t length) {
    int thread_bits = tile_thread_bits(step->rule);
    int64_t width_bits =
        step->is_across ? min64(bits_to_hold(sequences - 1), TILE_COLUMN_BITS(step->rule)) : 0;
    int64_t last = step->position + max64(length - 1, 0);
    int64_t height_bits = max64(bits_to_hold((step->position ^ last) / SCAN_RUN),
                                step->output == GIVES_SEGMENTS ? SCAN_RADIX_BITS : 0);
    height_bits = min64(height_bits, thread_bits - width_bits);
    return (tile_shape){thread_bits - (int)height_bits, (int)height_bits};
}

tile_grid tile_grid_of(const scan_step *step, int64_t sequences, int64_t length) {
    int bits = tile_length_bits(step->tile);
    int64_t width = (int64_t)1 << step->tile.width_bits;
    tile_grid g = {.chains = ceil_div(sequences, width), .first_tile = step->position >> bits};
    g.tiles = ((step->position + max64(length - 1, 0)) >> bits) - g.first_tile + 1;
    int64_t count = g.tiles > 1 ? g.chains * g.tiles : 0;
    g.flags = count > 0 ? WORD_BYTES : 0;
    g.totals = g.flags + round_up(count, WORD_BYTES);
    g.states =
        g.totals + count * tile_total_count(step->tile) * value_words(step->rule) * WORD_BYTES;
    g.first_segments = g.states + count * width * state_words(step->rule) * WORD_BYTES;
    g.scratch_bytes =
        g.first_segments + (step->output == GIVES_SEGMENTS ? (g.tiles + 1) * WORD_BYTES : 0);
    return g;
}

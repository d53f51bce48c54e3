/* One task of a scan or of a segmented reduction, as its CPU and GPU kernels see it.
 *
 * A *sequence* is the elements along the axis. A *carry* is the state of each sequence: an array
 * with the other axes of the input, and the state's words along the axis. */
#ifndef CLEAVE_OPS_SCAN_JOB_H
#define CLEAVE_OPS_SCAN_JOB_H

#include "ops/base/loop.h"
#include "ops/base/short_nest.h"
#include "ops/scan/order.h"

/* The first three have the input's axes, and are the operands of its loop. */
typedef enum scan_argument {
    SCAN_IN,
    SCAN_OUT,
    SCAN_CARRY,
    SCAN_OFFSETS,
    SCAN_SCRATCH,
    SCAN_ARGUMENTS
} scan_argument;

typedef enum scan_output {
    GIVES_NOTHING,
    GIVES_INCLUSIVE,
    GIVES_EXCLUSIVE,
    GIVES_LAST,        /* the last inclusive result alone */
    GIVES_SPAN_TOTALS, /* the words of each span's value */
    GIVES_SEGMENTS
} scan_output;

/* A GPU's thread block takes a tile: a run for each thread, `height` of them along the axis for
 * each of `width` sequences. Tiles begin at multiples of their length. Both are powers of two. */
typedef struct tile_shape {
    int width_bits, height_bits;
} tile_shape;

/* A task's parameters. */
typedef struct scan_step {
    scan_rule rule;
    number_type in_type, out_type, offset_type;
    scan_output output;
    int axis;
    int64_t position; /* of the task's first element */
    bool reads_carry, writes_carry;
    bool is_across; /* neighbouring sequences lie closer than neighbouring elements of one */
    bool streams;   /* the output will not stay in a CPU's cache */
    tile_shape tile;
    int8_t argument[SCAN_ARGUMENTS]; /* its place among the task's, or -1 */
} scan_step;

typedef struct scan_job {
    scan_step step;
    char *data[SCAN_ARGUMENTS];
    int64_t stride[SCAN_ARGUMENTS]; /* along the axis */
    int64_t length, sequences, segments;
    short_nest kept; /* from one sequence to another. For its total, a span is a sequence. */
} scan_job;

#ifdef __cplusplus
extern "C" {
#endif
void describe_scan(const cleave_call *call, scan_job *job);
#ifdef __cplusplus
}
#endif

cleave_status scan_cpu(const cleave_call *call);
CUDA_VARIANT(scan_cuda);

cleave_status segments_cpu(const cleave_call *call);
CUDA_VARIANT(segments_cuda);

/* Takes a carry past whole spans. The input holds room for a state, which receives the carry as it
 * was, and then the spans' totals. */
cleave_status skip_spans_cpu(const cleave_call *call);
CUDA_VARIANT(skip_spans_cuda);

/* Up to SCAN_RUN totals are loaded `at_once`. */
ELEMENT_FUNCTION void skip_spans(scan_rule r, const scan_job *j, int64_t sequence, int at_once) {
    int64_t at[SHORT_OPERANDS];
    short_locate(&j->kept, sequence, at);
    char *words = j->data[SCAN_IN] + at[SCAN_IN], *carry = j->data[SCAN_CARRY] + at[SCAN_CARRY];
    const int64_t stride = j->stride[SCAN_IN], step = stride * value_words(r);
    scan_state s = state_of_nothing(r);
    if (j->step.reads_carry)
        s = state_load(r, carry, j->stride[SCAN_CARRY]);
    state_store(r, words, stride, &s);
    words += stride * state_words(r);
    for (int64_t left = j->length - state_words(r); left > 0;) {
        scan_value totals[SCAN_RUN];
        for (int i = 0; i < at_once; i++, left -= value_words(r))
            totals[i] = left > 0 ? value_load(r, words + i * step, stride) : scan_identity(r);
        for (int i = 0; i < at_once; i++)
            s.level[LEVEL_OF_SPANS] = scan_combine(r, s.level[LEVEL_OF_SPANS], totals[i]);
        words += left > 0 ? at_once * step : 0;
    }
    state_store(r, carry, j->stride[SCAN_CARRY], &s);
}

/* Gives a sequence what is due once its last element has been taken in. */
ELEMENT_FUNCTION void finish_sequence(scan_rule r, const scan_job *j, char *out, char *carry,
                                      const scan_state *s) {
    if (j->step.writes_carry)
        state_store(r, carry, j->stride[SCAN_CARRY], s);
    if (j->step.output == GIVES_SPAN_TOTALS)
        value_store(r, out, j->stride[SCAN_OUT], state_value(r, s));
}

/* So many threads have room for their elements in shared memory. */
ELEMENT_FUNCTION int tile_thread_bits(scan_rule r) {
    return r.wide == NUMBER_COMPLEX128 ? 7 : 8;
}

ELEMENT_FUNCTION int tile_length_bits(tile_shape tile) {
    return tile.height_bits + SCAN_RADIX_BITS;
}

/* A tile of a longer sequence tells the later ones its totals: that of its block, if it is one, and
 * else those of its groups. */
ELEMENT_FUNCTION bool tile_is_block(tile_shape tile) {
    return 1 << tile_length_bits(tile) == SCAN_BLOCK;
}

ELEMENT_FUNCTION int tile_total_count(tile_shape tile) {
    return tile_is_block(tile) ? 1 : 1 << (tile.width_bits + tile.height_bits - SCAN_RADIX_BITS);
}

/* A tile answers for no more of its segments than this. Further thread blocks take the rest. */
#define SEGMENTS_IN_A_TILE 8192

/* The tiles of one set of sequences are a *chain*. Where their scratch memory lies, in bytes. It
 * starts with the counter that numbers the thread blocks. */
typedef struct tile_grid {
    int64_t chains, first_tile, tiles;
    int64_t flags, totals, states, first_segments, scratch_bytes;
} tile_grid;

#ifdef __cplusplus
extern "C" {
#endif
tile_shape tile_shape_for(const scan_step *step, int64_t sequences, int64_t length);
tile_grid tile_grid_of(const scan_step *step, int64_t sequences, int64_t length);
#ifdef __cplusplus
}
#endif

#endif

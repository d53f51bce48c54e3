/* Kernels for the tests, each with both variants. */
#ifndef CLEAVE_TESTS_KERNELS_H
#define CLEAVE_TESTS_KERNELS_H

#include "ops/base/kernel.h"

#define MIX_MAX_INPUTS 3

typedef enum mix_mode {
    MIX_REPLACE, /* the output's old bytes do not matter */
    MIX_UPDATE,  /* they are one more input */
    MIX_ADD      /* the result is added to them, so the order of such tasks does not matter */
} mix_mode;

typedef struct mix_params {
    uint64_t salt;
    mix_mode mode;
} mix_params;

typedef struct mix_buffers {
    cleave_buffer out, inputs[MIX_MAX_INPUTS];
    int input_count;
} mix_buffers;

/* Every byte of the output depends on the salt, its position and one element of each input. */
static inline CLEAVE_HOST_DEVICE void mix_element(const mix_buffers *b, mix_params params,
                                                  int64_t position) {
    uint64_t hash = scramble(params.salt + (uint64_t)position);
    for (const cleave_buffer *in = b->inputs; in < b->inputs + b->input_count; in++)
        for (int64_t at = 0; in->count > 0 && at < in->item_size; at++)
            hash = scramble(hash + ((const uint8_t *)cleave_element(in, position % in->count))[at]);
    uint8_t *out = (uint8_t *)cleave_element(&b->out, position);
    for (int64_t at = 0, carry = 0; at < b->out.item_size; at++, carry >>= 8) {
        hash = scramble(hash + (params.mode == MIX_UPDATE ? out[at] : 1));
        carry += (uint8_t)hash + (params.mode == MIX_ADD ? out[at] : 0);
        out[at] = (uint8_t)carry;
    }
}

static inline mix_buffers mix_buffers_of(const cleave_call *call) {
    mix_buffers b;
    b.out = call->args[0];
    for (b.input_count = 0; b.input_count + 1 < call->arg_count; b.input_count++)
        b.inputs[b.input_count] = call->args[b.input_count + 1];
    return b;
}

/* out = scale * in + offset, on int64. Without an input, out = offset. */
typedef struct affine_params {
    int64_t scale, offset;
} affine_params;

static inline CLEAVE_HOST_DEVICE void affine_element(const mix_buffers *b, affine_params params,
                                                     int64_t position) {
    int64_t sum = 0;
    for (const cleave_buffer *in = b->inputs; in < b->inputs + b->input_count; in++)
        sum += *(const int64_t *)cleave_element(in, position % in->count);
    *(int64_t *)cleave_element(&b->out, position) = params.scale * sum + params.offset;
}

CUDA_VARIANT(mix_cuda);
CUDA_VARIANT(affine_cuda);

#ifndef __cplusplus
/* Argument 0 is the output, and the rest are inputs. */
extern const cleave_kernel mix_kernel, affine_kernel;

/* Does nothing. */
extern const cleave_kernel idle_kernel;

/* Fails with CLEAVE_ERR_TASK and its params as the message. */
extern const cleave_kernel failing_kernel;

/* A task that sets `view` to `value`, or one for out = scale * in + offset. */
cleave_status submit_set(cleave_view view, int64_t value, cleave_devices devices);
cleave_status submit_affine(cleave_view out, cleave_view in, int64_t scale, int64_t offset,
                            cleave_devices devices);
#endif

#endif

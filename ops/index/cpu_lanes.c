/* Taking from lanes on a CPU, a block at a time. */
#include "ops/index/cpu.h"
#include "ops/index/lanes.h"

static void note_bad_index(const cleave_call *call, const loop_block *block, int64_t row,
                           int64_t column) {
    const lanes_params *p = call->params;
    lanes_verdict *v = call->args[LANES_VERDICT].data;
    const uint64_t inverted = ~(uint64_t)(p->first_position + block->offset[LANES_POSITIONS] +
                                          row * block->rows.stride[LANES_POSITIONS] +
                                          column * block->columns.stride[LANES_POSITIONS]);
    if (inverted > v->inverted_position)
        v->inverted_position = inverted;
}

ALWAYS_INLINE void take_as(const cleave_call *call, const loop_block *block, const int64_t *values,
                           size_t size) {
    const lanes_params p = *(const lanes_params *)call->params;
    const int64_t columns = block->columns.count, pitch = call->args[LANES_DATA].strides[p.axis];
    const int64_t out_step = block->columns.stride[LANES_OUT],
                  lane_step = block->columns.stride[LANES_DATA];
    for (int64_t r = 0; r < block->rows.count; r++, values += columns) {
        char *out = (char *)call->args[LANES_OUT].data + block->offset[LANES_OUT] +
                    r * block->rows.stride[LANES_OUT];
        const char *lanes = (const char *)call->args[LANES_DATA].data + block->offset[LANES_DATA] +
                            r * block->rows.stride[LANES_DATA];
        for (int64_t c = 0; c < columns; c++) {
            const uint64_t place = place_in_lane(&p, values[c]);
            if (place < (uint64_t)p.length)
                memcpy(out + c * out_step, lanes + c * lane_step + (int64_t)place * pitch, size);
            else
                note_bad_index(call, block, r, c);
        }
    }
}

static void take_block(const loop_block *block, void *context) {
    const cleave_call *call = context;
    const lanes_params *p = call->params;
    int64_t rooms[2][BLOCK_LENGTH];
    const int64_t *values =
        widen_block(block, LANES_INDEX, &call->args[LANES_INDEX], p->index_type, rooms);
    switch (call->args[LANES_OUT].item_size) {
    case 1:
        take_as(call, block, values, 1);
        break;
    case 2:
        take_as(call, block, values, 2);
        break;
    case 4:
        take_as(call, block, values, 4);
        break;
    default:
        take_as(call, block, values, 8);
    }
}

static cleave_status take_cpu(const cleave_call *call) {
    loop_nest nest;
    cleave_call context = *call;
    lanes_verdict *verdict = memset(call->args[LANES_VERDICT].data, 0, sizeof *verdict);
    lanes_loop(call, &nest);
    loop_each_block(&nest, BLOCK_LENGTH, take_block, &context);
    verdict_complete(verdict, call->params, &call->args[LANES_INDEX]);
    return CLEAVE_OK;
}

const cleave_kernel index_lanes_kernel =
    CLEAVE_KERNEL(.name = "take from lanes", .cpu = take_cpu, .cuda = IF_CUDA(index_lanes_cuda));

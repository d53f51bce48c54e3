/* Plans the launch of a kernel's GPU variant: its tiles, and where its reductions go. */
#include "ops/kernel/sweep.h"

#include "core/error.h"
#include "ops/base/gpu.h"
#include "ops/kernel/operands.h"
#include "scheduler/graph/runtime.h"
#include "scheduler/graph/task.h"

#define BLOCK_SHIFT 8
#define BLOCKS_PER_SM 8
#define MOST_PARTIALS 1024
#define PARTIAL_BYTES 8

/* A thread that goes down this many rows shares few of them with another block. */
#define MOST_STEPS 32

/* In three dimensions a block spans several rows, which are each other's neighbours. */
#define WIDEST_SHIFT_IN_3D 6

_Static_assert(1 << BLOCK_SHIFT == CLEAVE_BLOCK_THREADS_, "a block's threads are split by shifts");

int64_t sweep_scratch_bytes(int scalars, int64_t points) {
    int64_t blocks = ceil_div(max64(points, 1), CLEAVE_BLOCK_THREADS_);
    return min64(blocks, MOST_PARTIALS) * scalars * PARTIAL_BYTES;
}

static int shift_covering(int64_t length, int most) {
    int shift = 0;
    while (shift < most && (int64_t)1 << shift < length)
        shift++;
    return shift;
}

bool sweep_tiles(cleave_sweep_ *s, int dims, int64_t resident_blocks) {
    const int first = 3 - dims;
    int64_t length[3], across = 1;
    int spare = BLOCK_SHIFT;
    for (int d = 0; d < 3; d++)
        length[d] = s->box.end[d] - s->box.begin[d];
    int kept = dims == 3 ? shift_covering(length[1], BLOCK_SHIFT - WIDEST_SHIFT_IN_3D) : 0;
    for (int d = 2; d > first; d--, kept = 0) {
        s->shifts[d] = shift_covering(length[d], spare - kept);
        spare -= s->shifts[d];
        int64_t tiles = ceil_div(length[d], (int64_t)1 << s->shifts[d]);
        s->tiles[d] = (uint32_t)tiles;
        across *= tiles;
    }
    s->shifts[first] = spare;
    /* Threads take more steps only once there are tiles enough to fill the GPU. */
    int64_t layers = ceil_div(length[first], (int64_t)1 << spare);
    int64_t steps = min64(max64(layers * across / resident_blocks, 1), min64(layers, MOST_STEPS));
    int64_t down = ceil_div(layers, steps);
    s->depth = (int)(ceil_div(layers, down) << spare);
    s->tiles[first] = (uint32_t)down;
    s->tile_count = s->blocks = (uint32_t)(down * across);
    return down * across <= INT32_MAX;
}

static void place_tables(const cleave_signature_ *s, cleave_operand_ *operands,
                         cleave_sweep_ *sweep) {
    for (int i = 0; s->parameters[i].name; i++) {
        int64_t bytes = round_up(operands[i].count * s->parameters[i].item_size, PARTIAL_BYTES);
        if (parameter_reduces(&s->parameters[i]) && operands[i].count > 1 &&
            sweep->shared_bytes + bytes <= CLEAVE_MOST_TABLE_BYTES_) {
            operands[i].shared_at = sweep->shared_bytes;
            sweep->shared_bytes += (uint32_t)bytes;
        }
    }
}

/* The launcher's scratch memory is the last argument, if there is any. */
static void place_partials(const cleave_call *call, const cleave_signature_ *s, int scalars,
                           cleave_operand_ *operands, cleave_sweep_ *sweep) {
    const cleave_buffer *scratch = &call->args[call->arg_count - 1];
    int64_t room = scratch->count * scratch->item_size / scalars / PARTIAL_BYTES;
    if (!current_task->args[call->arg_count - 1].is_scratch || room == 0)
        return;
    sweep->blocks = (uint32_t)min64(sweep->blocks, room);
    sweep->has_partials = sweep->blocks > 1;
    char *next = scratch->data;
    for (int i = 0; sweep->has_partials && s->parameters[i].name; i++) {
        if (parameter_reduces(&s->parameters[i]) && operands[i].count == 1) {
            operands[i].partials = next;
            next += room * PARTIAL_BYTES;
        }
    }
}

cleave_status cleave_kernel_plan_(const cleave_call *call, const cleave_signature_ *s,
                                  cleave_operand_ *operands, cleave_sweep_ *sweep) {
    *sweep = (cleave_sweep_){0};
    CLEAVE_TRY(operands_of_call(call, s, operands, &sweep->box));
    if (box_is_empty(&sweep->box))
        return CLEAVE_OK;
    int64_t resident_blocks = (int64_t)gpu_sm_count(call) * BLOCKS_PER_SM;
    if (!sweep_tiles(sweep, s->dims, resident_blocks))
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "it has too many points; split the leader further");
    sweep->is_plain = operands_have_unit_strides(call, s) && operands_are_apart(call, s);
    place_tables(s, operands, sweep);
    int scalars = 0;
    for (int i = 0; s->parameters[i].name; i++)
        scalars += parameter_reduces(&s->parameters[i]) && operands[i].count == 1;
    /* Each block ends by combining its totals, so there should be no more than run at once. */
    if (scalars > 0 || sweep->shared_bytes > 0)
        sweep->blocks = (uint32_t)min64(sweep->blocks, resident_blocks);
    if (scalars > 0)
        place_partials(call, s, scalars, operands, sweep);
    return CLEAVE_OK;
}

/* Giving a chunk's indices their slots, on a CPU. */
#include "ops/index/cpu.h"
#include "ops/index/slots.h"

static cleave_status slots_cpu(const cleave_call *call) {
    const slot_work w = slot_work_of(call);
    const index_params p = {.index_type = w.params.index_type};
    int64_t room[BATCH];
    for (int64_t first = 0, total = call->args[SLOTS_INDEX].count; first < total; first += BATCH) {
        int64_t count = min64(BATCH, total - first);
        const int64_t *values = widen_batch(&p, w.index, first, count, room);
        for (int64_t i = 0; i < count; i++)
            assign_slot(&w, first + i, (int64_t)index_resolve(values[i], w.params.wrap));
    }
    return CLEAVE_OK;
}

const cleave_kernel index_slots_kernel =
    CLEAVE_KERNEL(.name = "assign slots", .cpu = slots_cpu, .cuda = IF_CUDA(index_slots_cuda));

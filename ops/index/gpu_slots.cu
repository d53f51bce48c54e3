/* Giving a chunk's indices their slots, on a GPU. */
#include "ops/base/gpu.cuh"
#include "ops/index/slots.h"

namespace {

__global__ void assign_slots(const __grid_constant__ slot_work w, int64_t count) {
    CLEAVE_CUDA_EACH (i, count) {
        const int64_t value = index_load(w.params.index_type, w.index, i);
        assign_slot(&w, i, int64_t(index_resolve(value, w.params.wrap)));
    }
}

} // namespace

CUDA_VARIANT(index_slots_cuda) {
    const int64_t count = call->args[SLOTS_INDEX].count;
    return cleave_cuda_each(call, assign_slots, count, slot_work_of(call), count);
}

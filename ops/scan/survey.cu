/* The GPU kernels of a survey. */
#include "ops/base/gpu.cuh"
#include "ops/scan/survey.h"

namespace {

constexpr int OFFSETS_PER_THREAD = 8, CUTS_AT_ONCE = 256, THREADS = 256;

/* The row's first word starts as zero, and receives the count of offsets from the first bad one. */
__global__ void find_fault(offset_list offsets, int64_t length, unsigned long long *from_the_end) {
    const int64_t first = int64_t(blockIdx.x) * THREADS * OFFSETS_PER_THREAD + threadIdx.x;
    int64_t fault = offsets.count;
#pragma unroll
    for (int k = OFFSETS_PER_THREAD - 1; k >= 0; k--) {
        const int64_t i = min64(first + k * THREADS, offsets.count - 1);
        if (offset_is_bad(offset_at(offsets, max64(i - 1, 0)), offset_at(offsets, i), length))
            fault = i;
    }
    if (fault < offsets.count)
        atomicMax(from_the_end, static_cast<unsigned long long>(offsets.count - fault));
}

struct cut_batch {
    int64_t first, count, cuts[CUTS_AT_ONCE];
};

__global__ void fill_row(offset_list offsets, int64_t first,
                         const __grid_constant__ cut_batch batch, offset_place *row) {
    const int i = int(threadIdx.x);
    if (i < batch.count)
        row[PLACE_OF_FIRST_CUT + batch.first + i] =
            place_at(offsets, first, first_offset_from(offsets, batch.cuts[i]));
    if (i == 0 && batch.first == 0)
        row[PLACE_OF_FAULT] =
            place_at(offsets, first, offsets.count - row[PLACE_OF_FAULT].position);
}

} // namespace

CUDA_VARIANT(survey_cuda) {
    const auto *tile = static_cast<const survey_tile *>(call->params);
    const auto *cuts = reinterpret_cast<const int64_t *>(tile + 1);
    const offset_list offsets = surveyed_offsets(call);
    CLEAVE_TRY(clear_bytes(call, call->args[SURVEY_ROW].data, sizeof(int64_t)));
    CLEAVE_TRY(cleave_cuda_launch(
        call, find_fault, dim3(unsigned(ceil_div(offsets.count, THREADS * OFFSETS_PER_THREAD))),
        dim3(THREADS), offsets, tile->length, data_of<unsigned long long>(call, SURVEY_ROW)));
    cut_batch batch = {};
    do {
        batch.count = min64(tile->cut_count - batch.first, CUTS_AT_ONCE);
        memcpy(batch.cuts, cuts + batch.first, size_t(batch.count) * sizeof *cuts);
        CLEAVE_TRY(cleave_cuda_launch(call, fill_row, dim3(1), dim3(CUTS_AT_ONCE), offsets,
                                      tile->first, batch, data_of<offset_place>(call, SURVEY_ROW)));
        batch.first += batch.count;
    } while (batch.first < tile->cut_count);
    return CLEAVE_OK;
}

/* Binary searches on a GPU, a thread to each. */
#include "ops/base/gpu.cuh"
#include "ops/sort/search_kernel.h"

namespace {

template <int BYTES>
__global__ void search(const __grid_constant__ search_job job, int64_t count) {
    key_format f = job.p.format;
    f.bytes = BYTES;
    CLEAVE_CUDA_EACH (i, count) {
        int64_t offsets[LOOP_OPERANDS];
        loop_locate(&job.nest, i, offsets);
        const int64_t found =
            count_before(&job, f, job.values + offsets[SEARCH_VALUES], 0, job.length);
        int64_t *out = reinterpret_cast<int64_t *>(job.out + offsets[SEARCH_OUT]);
        *out = job.p.adds ? *out + found : found;
    }
}

} // namespace

CUDA_VARIANT(sort_search_cuda) {
    static const decltype(&search<1>) by_size[] = {search<1>, search<2>, search<4>, search<8>};
    const search_job job = search_job_of(call);
    const int64_t count = call->args[SEARCH_OUT].count;
    return cleave_cuda_each(call, by_size[lowest_bit(uint64_t(job.p.format.bytes))], count, job,
                            count);
}

/* Binary searches on a GPU, a thread to each. */
#include "ops/base/gpu.cuh"
#include "ops/sort/search_kernel.h"

namespace {

template <typename Count>
__device__ void each_value(const search_job &job, int64_t values, Count count) {
    CLEAVE_CUDA_EACH (i, values) {
        int64_t offsets[SHORT_OPERANDS];
        short_locate(&job.nest, i, offsets);
        const int64_t found = count(job.values + offsets[SEARCH_VALUES]);
        int64_t *out = reinterpret_cast<int64_t *>(job.out + offsets[SEARCH_OUT]);
        *out = job.p.adds ? *out + found : found;
    }
}

__global__ void search_any(const __grid_constant__ search_job job, int64_t values) {
    each_value(job, values,
               [&](const char *value) { return count_before(&job, value, 0, job.length); });
}

/* For a dense table of single words, which 32 bits can number. All lanes take the same steps. */
template <typename Bits, bool IS_FLOAT>
__global__ void search_dense(const __grid_constant__ search_job job, int64_t values) {
    key_format f = job.p.format;
    f.bytes = sizeof(Bits);
    f.mask = Bits(-1);
    f.sign = Bits(-1) / 2 + 1;
    if (!IS_FLOAT)
        f.infinity = f.negative_flip = 0;
    const Bits *table = reinterpret_cast<const Bits *>(job.table);
    each_value(job, values, [&](const char *value) {
        const Bits key = Bits(key_of(f, *reinterpret_cast<const Bits *>(value)));
        if (job.p.right && key == Bits(-1))
            return job.length;
        const Bits bound = key + job.p.right;
        uint32_t found = 0;
        for (uint32_t length = uint32_t(job.length); length > 0; length /= 2) {
            const uint32_t next = found + length - length / 2;
            found = Bits(key_of(f, table[next - 1])) < bound ? next : found;
        }
        return int64_t(found);
    });
}

} // namespace

CUDA_VARIANT(sort_search_cuda) {
    loop_nest nest;
    const search_job job = search_job_of(call, &nest);
    const int bytes = job.p.format.bytes;
    const bool is_float = job.p.format.infinity != 0;
    auto kernel = search_any;
    if (job.p.words <= 1 && job.stride == bytes && job.length <= UINT32_MAX) {
        if (bytes == 4)
            kernel = is_float ? search_dense<uint32_t, true> : search_dense<uint32_t, false>;
        if (bytes == 8)
            kernel = is_float ? search_dense<uint64_t, true> : search_dense<uint64_t, false>;
    }
    const int64_t values = call->args[SEARCH_OUT].count;
    return cleave_cuda_each(call, kernel, values, job, values);
}

/* The instances of CUB's radix sort. */
#include "ops/base/gpu_sort.h"

#include <cleave/cuda.cuh>

#include <cub/device/device_radix_sort.cuh>

namespace {

template <typename T>
cub::DoubleBuffer<T> buffers_of(void *const arrays[2]) {
    return {static_cast<T *>(arrays[0]), static_cast<T *>(arrays[1])};
}

template <typename T>
void put_result_first(void *arrays[2], cub::DoubleBuffer<T> buffers) {
    arrays[0] = buffers.Current();
    arrays[1] = buffers.Alternate();
}

template <typename Key>
cudaError_t sort_keys(gpu_sort_job &job, size_t &room, cudaStream_t stream) {
    auto keys = buffers_of<Key>(job.keys);
    const cudaError_t error = cub::DeviceRadixSort::SortKeys(job.scratch, room, keys, job.count,
                                                             job.begin_bit, job.end_bit, stream);
    put_result_first(job.keys, keys);
    return error;
}

template <typename Key, typename Value>
cudaError_t sort_pairs(gpu_sort_job &job, size_t &room, cudaStream_t stream) {
    auto keys = buffers_of<Key>(job.keys);
    auto values = buffers_of<Value>(job.values);
    const cudaError_t error = cub::DeviceRadixSort::SortPairs(
        job.scratch, room, keys, values, job.count, job.begin_bit, job.end_bit, stream);
    put_result_first(job.keys, keys);
    put_result_first(job.values, values);
    return error;
}

struct instance {
    int key_bytes, value_bytes;
    cudaError_t (*sort)(gpu_sort_job &job, size_t &room, cudaStream_t stream);
};

const instance instances[] = {{1, 0, sort_keys<uint8_t>},
                              {2, 0, sort_keys<uint16_t>},
                              {4, 0, sort_keys<uint32_t>},
                              {8, 0, sort_keys<uint64_t>},
                              {4, 4, sort_pairs<uint32_t, uint32_t>},
                              {4, 8, sort_pairs<uint32_t, uint64_t>},
                              {8, 8, sort_pairs<uint64_t, uint64_t>}};

} // namespace

cleave_status gpu_sort(const cleave_call *call, gpu_sort_job *job) {
    (void)cudaGetLastError(); /* CUB would report an earlier call's error as its own */
    for (const instance &i : instances) {
        if (i.key_bytes != job->key_bytes || i.value_bytes != job->value_bytes)
            continue;
        size_t room = size_t(job->scratch_bytes);
        const cudaError_t error = i.sort(*job, room, static_cast<cudaStream_t>(call->stream));
        job->scratch_bytes = int64_t(room);
        return cleave_cuda_check(error, "CUB's radix sort");
    }
    return cleave_fail(CLEAVE_ERR_UNSUPPORTED, "no sort of %d-byte keys with %d-byte values",
                       job->key_bytes, job->value_bytes);
}

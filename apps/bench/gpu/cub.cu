/* Measures a workload's counterpart in NVIDIA's own code: CUB, Thrust, or the driver's copy.
 *
 * It runs on copies of the trial's arrays, on the first GPU, and must give Cleave's result. A row
 * that has no such counterpart gets no `seconds`. */
extern "C" {
#include "stopwatch.h"
#include "trial.h"
}

#include <cleave/cuda.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <thrust/execution_policy.h>
#include <thrust/gather.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/scatter.h>
#include <thrust/transform.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

namespace {

void check(cudaError_t error) {
    must(cleave_cuda_check(error, "CUDA"));
}

struct memory {
    void *data = nullptr;
    explicit memory(size_t bytes) {
        check(cudaMalloc(&data, std::max<size_t>(bytes, 1)));
    }
    memory(const memory &) = delete;
    ~memory() {
        check(cudaFree(data));
    }
};

cleave_status copy_out_cuda(const cleave_call *call) {
    const cleave_buffer &from = call->args[0];
    return cleave_cuda_check(cudaMemcpyAsync(*static_cast<void *const *>(call->params), from.data,
                                             size_t(from.count * from.item_size), cudaMemcpyDefault,
                                             static_cast<cudaStream_t>(call->stream)),
                             "copying an input");
}

/* One of the trial's arrays, in memory of its own. */
template <typename T>
struct copy_of : memory {
    T *values = static_cast<T *>(data);
    int64_t count;

    explicit copy_of(cleave_view view) : memory(size_t(bytes_of(view))), count(cleave_count(view)) {
        static const cleave_kernel kernel = {sizeof kernel, "copy out", nullptr, copy_out_cuda};
        cleave_arg arg = cleave_in(view);
        cleave_task task = {};
        task.size = sizeof task;
        task.kernel = &kernel;
        task.args = &arg;
        task.arg_count = 1;
        task.params = &data;
        task.params_size = sizeof data;
        must(cleave_submit(cleave_runtime_of(view), &task, nullptr));
        must(cleave_wait(cleave_runtime_of(view)));
    }
};

/* Enough of a result to show that the same work was done. A sum's order is CUB's own. */
template <typename T>
void compare(const trial *t, const T *result) {
    cleave_view expected = t->arrays[t->array_count - 1];
    int64_t count = std::min<int64_t>(cleave_count(expected), 1 << 20);
    if (expected.ndim > 0)
        expected = cleave_rows(expected, 0, count);
    std::vector<T> ours(count), theirs(count);
    must(cleave_read(expected, ours.data(), count * sizeof(T)));
    check(cudaMemcpy(theirs.data(), result, count * sizeof(T), cudaMemcpyDefault));
    double tolerance = std::sqrt(double(std::numeric_limits<T>::epsilon()));
    if (!std::equal(ours.begin(), ours.end(), theirs.begin(), [&](T a, T b) {
            return a == b || std::abs(double(a) - double(b)) < tolerance * std::abs(double(a));
        }))
        must(cleave_fail(CLEAVE_ERR_TASK, "%s differs from CUB's result", t->row->name));
}

void take_step(void *work) {
    (*static_cast<std::function<void()> *>(work))();
    check(cudaStreamSynchronize(nullptr));
}

/* `work` enqueues a step that writes its result to the memory that it is given. */
template <typename Result, typename Work>
void time_work(const trial *t, Work work) {
    memory out(size_t(bytes_of(t->arrays[t->array_count - 1])));
    std::function<void()> step = [&] { work(static_cast<Result *>(out.data)); };
    take_step(&step);
    compare(t, static_cast<Result *>(out.data));
    std::printf(", \"seconds\": %.9g", median_seconds(take_step, &step));
}

/* The same for a call of CUB, which first says how much scratch it needs. */
template <typename Result, typename Call>
void time_cub(const trial *t, Call call) {
    size_t bytes = 0;
    check(call(nullptr, bytes, static_cast<Result *>(nullptr)));
    memory scratch(bytes);
    time_work<Result>(t, [&](Result *out) { check(call(scratch.data, bytes, out)); });
}

void copy(const trial *t) {
    copy_of<double> in(t->arrays[0]);
    time_work<double>(t, [&](double *out) {
        check(cudaMemcpyAsync(out, in.values, in.count * sizeof(double), cudaMemcpyDefault));
    });
}

template <typename T>
struct plus {
    __device__ T operator()(T a, T b) const {
        return a + b;
    }
};

template <typename T>
void add(const trial *t) {
    copy_of<T> a(t->arrays[0]), b(t->arrays[1]);
    time_work<T>(t, [&](T *out) {
        thrust::transform(thrust::cuda::par_nosync, a.values, a.values + a.count, b.values, out,
                          plus<T>());
    });
}

template <typename T, typename Result = T>
void sum(const trial *t) {
    copy_of<T> in(t->arrays[0]);
    time_cub<Result>(t, [&](void *scratch, size_t &bytes, Result *out) {
        return cub::DeviceReduce::Sum(scratch, bytes, in.values, out, in.count);
    });
}

void minimum(const trial *t) {
    copy_of<float> in(t->arrays[0]);
    time_cub<float>(t, [&](void *scratch, size_t &bytes, float *out) {
        return cub::DeviceReduce::Min(scratch, bytes, in.values, out, in.count);
    });
}

struct row_start {
    int64_t width;
    __host__ __device__ int64_t operator()(int64_t row) const {
        return row * width;
    }
};

void sum_rows(const trial *t) {
    copy_of<double> in(t->arrays[0]);
    auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0),
                                                  row_start{t->row->width});
    time_cub<double>(t, [&](void *scratch, size_t &bytes, double *out) {
        return cub::DeviceSegmentedReduce::Sum(scratch, bytes, in.values, out,
                                               int(t->arrays[0].shape[0]), starts, starts + 1);
    });
}

template <typename T>
void sort(const trial *t) {
    copy_of<T> in(t->arrays[0]);
    time_cub<T>(t, [&](void *scratch, size_t &bytes, T *out) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, in.values, out, in.count);
    });
}

template <typename T>
void gather(const trial *t) {
    copy_of<T> in(t->arrays[0]);
    copy_of<int64_t> index(t->arrays[1]);
    time_work<T>(t, [&](T *out) {
        thrust::gather(thrust::cuda::par_nosync, index.values, index.values + index.count,
                       in.values, out);
    });
}

/* A plain store, which is right only without duplicates. */
void scatter(const trial *t) {
    copy_of<double> in(t->arrays[0]);
    copy_of<int64_t> index(t->arrays[1]);
    time_work<double>(t, [&](double *out) {
        thrust::scatter(thrust::cuda::par_nosync, in.values, in.values + in.count, index.values,
                        out);
    });
}

const std::map<std::string, void (*)(const trial *)> counterparts = {
    {"copy/float64", copy},
    {"add/int8", add<int8_t>},
    {"add/int32", add<int32_t>},
    {"add/float32", add<float>},
    {"add/float64", add<double>},
    {"sum/float64", sum<double>},
    {"sum/float32", sum<float>},
    {"sum/int64", sum<int64_t>},
    {"sum/int32", sum<int32_t, int64_t>},
    {"sum/int8", sum<int8_t, int64_t>},
    {"min/float32", minimum},
    {"sum-rows-of-4/float64", sum_rows},
    {"sum-rows-of-32/float64", sum_rows},
    {"sum-rows-of-1024/float64", sum_rows},
    {"sum-rows-of-65536/float64", sum_rows},
    {"sort/int32", sort<int32_t>},
    {"sort/float64", sort<double>},
    {"gather/float64", gather<double>},
    {"gather-planned/float64", gather<double>},
    {"gather-ascending/float64", gather<double>},
    {"gather-skewed/float64", gather<double>},
    {"gather/float32", gather<float>},
    {"scatter/float64", scatter},
    {"scatter-planned/float64", scatter}};

} // namespace

void measure(trial *t) {
    auto found = counterparts.find(t->row->name);
    if (found != counterparts.end())
        found->second(t);
}

/* Stands in for the cuFFT calls of `cleave npb ft`: complex doubles, in one or two dimensions whose
 * lengths are powers of two. It takes the real header's declarations, and refuses other forms. */
#ifdef STANDINS_WITH_FFT
#include "tests/double/double.h"

#pragma GCC visibility push(default)
#include <cufft.h>
#pragma GCC visibility pop

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <vector>

namespace {

typedef cufftDoubleComplex number;

/* Element i, in C order, of transform b lies at b * distance + i * stride. */
struct spacing {
    size_t stride, distance;
};

/* A plan belongs to the device that was current when it was made. */
struct plan {
    int device;
    cudaStream_t stream;
    void *work_area; /* a real allocation, so that the double reports a plan that is left behind */
    size_t rows, columns, batch;
    spacing from, to;

    bool is_consecutive(spacing s) const {
        return s.stride == 1 && s.distance >= rows * columns;
    }
    bool is_interleaved(spacing s) const {
        return s.distance == 1 && s.stride >= batch;
    }
    cuda_double_range range(const number *data, spacing s, bool written) const {
        if (is_consecutive(s))
            return {data, rows * columns * sizeof *data, written, batch, s.distance * sizeof *data};
        return {data, batch * sizeof *data, written, rows * columns, s.stride * sizeof *data};
    }
};

std::mutex plans_lock;
std::map<cufftHandle, plan> plans;
cufftHandle last_handle;

plan *find_plan(cufftHandle handle) {
    std::lock_guard<std::mutex> guard(plans_lock);
    auto found = plans.find(handle);
    return found == plans.end() ? nullptr : &found->second;
}

std::vector<number> roots_of_unity(size_t n, int sign) {
    std::vector<number> roots(n);
    for (size_t k = 0; k < n; k++)
        roots[k] = {cos(2 * M_PI * double(k) / double(n)),
                    sign * sin(2 * M_PI * double(k) / double(n))};
    return roots;
}

/* Stockham's passes along the columns of a matrix. Each doubles the rows and halves the length. */
void transform_columns(number *data, number *spare, size_t width,
                       const std::vector<number> &roots) {
    number *from = data, *to = spare;
    const size_t n = roots.size(), half = n * width / 2;
    for (size_t step = 1, run = width; step < n; step *= 2, run *= 2, std::swap(from, to)) {
        for (size_t p = 0; p * run < half; p++) {
            const number w = roots[p * step];
            for (size_t q = 0; q < run; q++) {
                const number a = from[p * run + q], b = from[half + p * run + q];
                const double x = a.x - b.x, y = a.y - b.y;
                to[2 * p * run + q] = {a.x + b.x, a.y + b.y};
                to[(2 * p + 1) * run + q] = {x * w.x - y * w.y, x * w.y + y * w.x};
            }
        }
    }
    if (from != data)
        std::copy_n(from, n * width, data);
}

void transform(const plan &p, const number *from, number *to, int sign) {
    const auto down = roots_of_unity(p.rows, sign), across = roots_of_unity(p.columns, sign);
    std::vector<number> matrix(p.rows * p.columns), spare(matrix.size());
    for (size_t b = 0; b < p.batch; b++) {
        for (size_t i = 0; i < matrix.size(); i++)
            matrix[i] = from[b * p.from.distance + i * p.from.stride];
        for (size_t row = 0; row < p.rows; row++)
            transform_columns(&matrix[row * p.columns], spare.data(), 1, across);
        transform_columns(matrix.data(), spare.data(), p.columns, down);
        for (size_t i = 0; i < matrix.size(); i++)
            to[b * p.to.distance + i * p.to.stride] = matrix[i];
    }
}

bool is_power_of_two(int n) {
    return n > 0 && (n & (n - 1)) == 0;
}

} // namespace

cufftResult cufftPlanMany(cufftHandle *handle, int rank, int *n, int *inembed, int istride,
                          int idist, int *onembed, int ostride, int odist, cufftType type,
                          int batch) {
    if (rank < 1 || batch < 1 || std::min({istride, idist, ostride, odist}) < 1)
        return CUFFT_INVALID_SIZE;
    if (rank > 2 || type != CUFFT_Z2Z || !std::all_of(n, n + rank, is_power_of_two) || !inembed ||
        !onembed || inembed[rank - 1] != n[rank - 1] || onembed[rank - 1] != n[rank - 1])
        return CUFFT_NOT_SUPPORTED;
    plan p = {-1,
              nullptr,
              nullptr,
              size_t(rank == 2 ? n[0] : 1),
              size_t(n[rank - 1]),
              size_t(batch),
              {size_t(istride), size_t(idist)},
              {size_t(ostride), size_t(odist)}};
    for (spacing s : {p.from, p.to})
        if (!p.is_consecutive(s) && !p.is_interleaved(s))
            return CUFFT_NOT_SUPPORTED;
    if (cudaGetDevice(&p.device) != cudaSuccess || cudaMalloc(&p.work_area, 1) != cudaSuccess)
        return CUFFT_ALLOC_FAILED;
    std::lock_guard<std::mutex> guard(plans_lock);
    *handle = ++last_handle;
    plans[*handle] = p;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
    plan *p = find_plan(handle);
    if (p)
        p->stream = stream;
    return p ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

cufftResult cufftExecZ2Z(cufftHandle handle, number *from, number *to, int direction) {
    const plan *found = find_plan(handle);
    int device = -1;
    if (!found || cudaGetDevice(&device) != cudaSuccess || device != found->device)
        return CUFFT_INVALID_PLAN;
    const plan p = *found;
    bool is_alike = p.from.stride == p.to.stride && p.from.distance == p.to.distance;
    if ((direction != CUFFT_FORWARD && direction != CUFFT_INVERSE) || (from == to && !is_alike) ||
        (uintptr_t(from) | uintptr_t(to)) % sizeof(number) != 0)
        return CUFFT_INVALID_VALUE;
    cudaError_t error = cuda_double_enqueue(
        p.stream, "fft",
        {p.range(from, p.from, false), p.range(to, p.to, true), cuda_double_writes(p.work_area, 1)},
        [=] { transform(p, from, to, direction); });
    return error == cudaSuccess ? CUFFT_SUCCESS : CUFFT_EXEC_FAILED;
}

cufftResult cufftDestroy(cufftHandle handle) {
    const plan *p = find_plan(handle);
    if (!p)
        return CUFFT_INVALID_PLAN;
    (void)cudaFree(p->work_area);
    std::lock_guard<std::mutex> guard(plans_lock);
    plans.erase(handle);
    return CUFFT_SUCCESS;
}
#endif

/* The GPU kernel of `cleave jacobi`. */
#include <cleave/cuda.cuh>

#include <algorithm>

namespace {

constexpr int THREADS = 256, MOST_BANDS = 65535;

/* A thread goes down this many rows of one column, so few rows are read by two blocks. It has a
 * batch of them in flight, and finds their left and right neighbours in the cache. */
constexpr int BAND_ROWS = 32, BATCH = 8;

template <typename T>
__global__ void __launch_bounds__(THREADS) relax(cleave_buffer out, cleave_buffer in) {
    const int64_t column = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (column >= out.shape[1])
        return;
    const bool is_inner = column > 0 && column < out.shape[1] - 1;
    const int64_t pitch = in.strides[0] / int64_t(sizeof(T));
    for (int64_t band = int64_t(blockIdx.y * blockDim.y + threadIdx.y) * BAND_ROWS;
         band < out.shape[0]; band += int64_t(gridDim.y) * blockDim.y * BAND_ROWS) {
        const int64_t top = band + out.origin[0] - in.origin[0];
        const int rows = int(min(out.shape[0] - band, int64_t(BAND_ROWS)));
        /* These count from the band's first row. The grid's first and last rows stay. */
        const int first_inner = top == 0;
        const int end_inner = int(min(in.shape[0] - 1 - top, int64_t(rows)));
        const T *from = &CLEAVE_AT(T, in, top) + column;
        char *to = reinterpret_cast<char *>(&CLEAVE_AT(T, out, band) + column);
        T cells[BATCH + 2] = {top > 0 ? from[-pitch] : 0, *from};
#pragma unroll 1
        for (int row = 0; row < rows; row += BATCH) {
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                cells[k + 2] = row + k < end_inner ? __ldg(from + (k + 1) * pitch) : 0;
#pragma unroll
            for (int k = 0; k < BATCH; k++, from += pitch, to += out.strides[0]) {
                T cell = cells[k + 1];
                if (is_inner && row + k >= first_inner && row + k < end_inner)
                    cell = (cells[k] + cells[k + 2] + __ldg(from - 1) + __ldg(from + 1)) * T(0.25);
                if (row + k < rows)
                    *reinterpret_cast<T *>(to) = cell;
            }
            cells[0] = cells[BATCH];
            cells[1] = cells[BATCH + 1];
        }
    }
}

} // namespace

extern "C" cleave_status jacobi_cuda(const cleave_call *call) {
    const cleave_buffer &out = call->args[0];
    int64_t width = 32;
    while (width < THREADS && width < out.shape[1])
        width *= 2;
    const int64_t height = THREADS / width * BAND_ROWS;
    const dim3 grid(unsigned((out.shape[1] + width - 1) / width),
                    unsigned(std::min<int64_t>((out.shape[0] + height - 1) / height, MOST_BANDS)));
    return cleave_cuda_launch(call, out.item_size == 4 ? relax<float> : relax<double>, grid,
                              dim3(unsigned(width), unsigned(THREADS / width)), out, call->args[1]);
}

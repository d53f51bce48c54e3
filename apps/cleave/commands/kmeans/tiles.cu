/* A GPU variant of the tally in kernels.c, tuned by hand.
 *
 * Distances in float64 take longer than reading the points does. So a thread first scores its point
 * against the centres in float32, and takes the best only if it leads by more than any rounding can
 * explain. The rare close call goes to nearest_centre, so the choice is always the CPU's. */
#include "tiles.h"

#include "nearest.h"

#include <cleave/cuda.cuh>

#include <algorithm>
#include <cfloat>

namespace {

constexpr int WARP = 32, MOST_THREADS = 256, BLOCKS_PER_SM = 3, SHARED_BYTES = 48 * 1024;
constexpr int CHUNK = 16; /* centres whose scores a thread holds at once */
constexpr int BATCH = 8;  /* loads that it has in flight */

/* Where a block keeps its arrays in shared memory, as offsets in bytes. */
struct layout {
    int clusters, dimensions, chunks;
    int threads;
    int pitch;  /* of the tile of points: odd, for the banks' sake */
    int copies; /* of the sums, which warps take in turn */
    /* A row of CHUNK floats for each chunk and dimension, and one for each chunk, come first. */
    int norms, origin, sums, points, counts, labels, largest_norm, end;
};

template <typename T>
__device__ T *shared_at(int offset) {
    extern __shared__ float4 memory[];
    return reinterpret_cast<T *>(reinterpret_cast<char *>(memory) + offset);
}

/* Coordinates count from the first centre, or an offset common to all would drown the gaps. The
 * score of a centre c is |c|^2 - 2 c.x, which differs from the squared distance by |x|^2 alone. */
__device__ void prepare(const layout &l, const cleave_buffer &centres) {
    for (int i = int(threadIdx.x); i < l.copies * l.clusters * l.dimensions; i += blockDim.x)
        shared_at<double>(l.sums)[i] = 0;
    for (int j = int(threadIdx.x); j < l.dimensions; j += blockDim.x)
        shared_at<double>(l.origin)[j] = matrix_get(&centres, 0, j);
    if (threadIdx.x == 0)
        *shared_at<unsigned>(l.largest_norm) = 0;
    __syncthreads();
    for (int c = int(threadIdx.x); c < l.chunks * CHUNK; c += blockDim.x) {
        float *factors = shared_at<float>(0) + c / CHUNK * l.dimensions * CHUNK + c % CHUNK;
        float norm = 0;
        for (int j = 0; j < l.dimensions; j++) {
            const double origin = shared_at<double>(l.origin)[j];
            const float x = c < l.clusters ? float(matrix_get(&centres, c, j) - origin) : 0;
            factors[j * CHUNK] = -2 * x;
            norm = fmaf(x, x, norm);
        }
        shared_at<float>(l.norms)[c] = c < l.clusters ? norm : INFINITY;
        shared_at<unsigned>(l.counts)[c] = 0;
        /* As integers, the bits of a NaN are above those of any norm. */
        atomicMax(shared_at<unsigned>(l.largest_norm), __float_as_uint(norm));
    }
}

/* To copy or add up a tile, a thread takes one coordinate of every `step`th point. */
struct stripe {
    int step, point, dimension;

    __device__ explicit stripe(int dimensions)
        : step(int(blockDim.x) / dimensions), point(int(threadIdx.x) / dimensions),
          dimension(int(threadIdx.x) % dimensions) {
        point = point < step ? point : MOST_THREADS;
    }
};

template <typename T>
__device__ void copy_tile(const layout &l, const cleave_buffer &points, int64_t first, int count,
                          stripe own) {
    const char *from = &CLEAVE_AT2(char, points, first + own.point, own.dimension);
    T *to = shared_at<T>(l.points) + own.point * l.pitch + own.dimension;
#pragma unroll 1
    for (int left = count - own.point; left > 0; left -= BATCH * own.step) {
        T values[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++, from += own.step * points.strides[0])
            if (k * own.step < left)
                values[k] = __ldg(reinterpret_cast<const T *>(from));
#pragma unroll
        for (int k = 0; k < BATCH; k++, to += own.step * l.pitch)
            if (k * own.step < left)
                *to = values[k];
    }
}

__device__ void load_chunk(float (&to)[CHUNK], const float *from) {
#pragma unroll
    for (int i = 0; i < CHUNK / 4; i++) {
        const float4 four = reinterpret_cast<const float4 *>(from)[i];
        memcpy(&to[4 * i], &four, sizeof four);
    }
}

/* The nearest centre, or -1 if float32 cannot tell. */
template <typename T>
__device__ int clear_winner(const layout &l, const T *point) {
    float best = INFINITY, second = INFINITY, norm = 0;
    int winner = -1;
    const float *row = shared_at<float>(0);
    for (int chunk = 0; chunk < l.chunks; chunk++) {
        float scores[CHUNK], factors[CHUNK];
        load_chunk(scores, shared_at<float>(l.norms) + chunk * CHUNK);
        norm = 0;
#pragma unroll 2
        for (int j = 0; j < l.dimensions; j++, row += CHUNK) {
            const float x = float(point[j] - shared_at<double>(l.origin)[j]);
            norm = fmaf(x, x, norm);
            load_chunk(factors, row);
#pragma unroll
            for (int k = 0; k < CHUNK; k++)
                scores[k] = fmaf(x, factors[k], scores[k]);
        }
        int leader = -1;
#pragma unroll
        for (int k = 0; k < CHUNK; k++) {
            leader = scores[k] < best ? k : leader;
            second = fminf(second, fmaxf(best, scores[k]));
            best = fminf(best, scores[k]);
        }
        winner = leader < 0 ? winner : chunk * CHUNK + leader;
    }
    /* Two scores together err by less than 3 dimensions + 4 roundings of this scale, which
     * overflows before any score does. The constant covers underflow, and a NaN fails the
     * comparison. */
    const float scale = 2 * (norm + *shared_at<float>(l.largest_norm));
    return second - best > scale * (float(l.dimensions + 4) * 2 * FLT_EPSILON) + 1e-30f ? winner
                                                                                        : -1;
}

template <typename T>
__global__ void __launch_bounds__(MOST_THREADS, BLOCKS_PER_SM)
    tally_tiles(const __grid_constant__ cleave_buffer points,
                const __grid_constant__ cleave_buffer centres, double *sums, const layout l) {
    prepare(l, centres);
    const int self = int(threadIdx.x), size = l.clusters * l.dimensions;
    const T *tile = shared_at<T>(l.points);
    int *labels = shared_at<int>(l.labels);
    const stripe own(l.dimensions);
    double *own_sums = shared_at<double>(l.sums) + self / WARP % l.copies * size + own.dimension;
    for (int64_t first = int64_t(blockIdx.x) * blockDim.x; first < points.shape[0];
         first += int64_t(gridDim.x) * blockDim.x) {
        const int count = int(min(points.shape[0] - first, int64_t(blockDim.x)));
        copy_tile<T>(l, points, first, count, own);
        __syncthreads();
        if (self < count) {
            int label = clear_winner(l, tile + self * l.pitch);
            if (label < 0)
                label = int(nearest_centre(&points, first + self, &centres));
            labels[self] = label * l.dimensions;
            atomicAdd(shared_at<unsigned>(l.counts) + label, 1u);
        }
        __syncthreads();
        /* A warp's lanes add different coordinates, so few of them meet at one sum. */
#pragma unroll 1
        for (int point = own.point; point < count; point += own.step)
            atomicAdd(&own_sums[labels[point]], double(tile[point * l.pitch + own.dimension]));
        __syncthreads();
    }
    for (int i = self; i < size; i += blockDim.x) {
        double sum = 0;
        for (int copy = 0; copy < l.copies; copy++)
            sum += shared_at<double>(l.sums)[copy * size + i];
        atomicAdd(&sums[i + i / l.dimensions], sum);
    }
    for (int c = self; c < l.clusters; c += blockDim.x)
        atomicAdd(&sums[c * (l.dimensions + 1) + l.dimensions], shared_at<unsigned>(l.counts)[c]);
}

layout lay_out(const int64_t *centres_shape, int64_t item_size, int threads, int copies) {
    layout l = {};
    l.clusters = int(centres_shape[0]);
    l.dimensions = int(centres_shape[1]);
    l.threads = threads;
    l.chunks = (l.clusters + CHUNK - 1) / CHUNK;
    l.pitch = l.dimensions | 1;
    l.copies = copies;
    const int padded = l.chunks * CHUNK;
    l.norms = padded * l.dimensions * int(sizeof(float));
    l.origin = l.norms + padded * int(sizeof(float));
    l.sums = l.origin + l.dimensions * int(sizeof(double));
    l.points = l.sums + copies * l.clusters * l.dimensions * int(sizeof(double));
    l.counts = l.points + threads * l.pitch * int(item_size);
    l.labels = l.counts + padded * int(sizeof(unsigned));
    l.largest_norm = l.labels + threads * int(sizeof(int));
    l.end = l.largest_norm + int(sizeof(float));
    return l;
}

/* The first layout that fits, by most threads and then most copies; or one of no threads. */
layout choose_layout(const int64_t *centres_shape, int64_t item_size) {
    const int64_t size = centres_shape[0] * centres_shape[1];
    if (size == 0 || size >= SHARED_BYTES)
        return {};
    for (int threads = MOST_THREADS; threads >= std::max<int64_t>(WARP, centres_shape[1]);
         threads /= 2)
        for (int copies = threads / WARP; copies > 0; copies /= 2)
            if (layout l = lay_out(centres_shape, item_size, threads, copies);
                l.end <= SHARED_BYTES)
                return l;
    return {};
}

cleave_status count_sms(int *count) {
    int ordinal;
    CLEAVE_TRY(cleave_cuda_check(cudaGetDevice(&ordinal), "finding the current GPU"));
    return cleave_cuda_check(cudaDeviceGetAttribute(count, cudaDevAttrMultiProcessorCount, ordinal),
                             "counting multiprocessors");
}

} // namespace

bool kmeans_tiles_fit(cleave_view points, cleave_view centres) {
    return choose_layout(centres.shape, cleave_dtype_size(points.dtype)).threads > 0;
}

cleave_status kmeans_tiles_cuda(const cleave_call *call) {
    const cleave_buffer &sums = call->args[0], &points = call->args[1], &centres = call->args[2];
    const layout l = choose_layout(centres.shape, points.item_size);
    int sms;
    CLEAVE_TRY(count_sms(&sms));
    const int64_t tiles = (points.shape[0] + l.threads - 1) / l.threads;
    return cleave_cuda_launch_shared(
        call, points.item_size == 4 ? tally_tiles<float> : tally_tiles<double>,
        dim3(unsigned(std::min<int64_t>(tiles, sms * BLOCKS_PER_SM))), dim3(l.threads),
        size_t(l.end), points, centres, static_cast<double *>(sums.data), l);
}

/* Steering and observing the test double of CUDA and NCCL. See docs/cuda.md.
 *
 * Code that is built against it sees the macro CUDA_DOUBLE. Every function is thread-safe. */
#ifndef CLEAVE_TESTS_DOUBLE_H
#define CLEAVE_TESTS_DOUBLE_H

#include <cuda_runtime_api.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The exit status after a broken rule. */
#define CUDA_DOUBLE_VIOLATION 70

/* Holds back the stream's later work, like a slow producer, until it is released. */
void cuda_double_hold(cudaStream_t stream);
void cuda_double_release(cudaStream_t stream);

/* For a host function that is about to signal another thread, which the double cannot see. What
 * the host enqueues from then on is ordered after the work that precedes the function. */
void cuda_double_tell_host(void);

/* For a stand-in for a library that takes device memory but knows no streams, such as MPI: where
 * the host can reach those bytes, or NULL if they are not a GPU's. The host must have seen all
 * work finish that conflicts with the access. */
void *cuda_double_reach(const void *data, size_t bytes, bool written);

typedef enum cuda_double_work {
    CUDA_DOUBLE_KERNELS = 1,
    CUDA_DOUBLE_COPIES = 2,
    CUDA_DOUBLE_COLLECTIVES = 4,
    CUDA_DOUBLE_HOST_FUNCTIONS = 8,
    CUDA_DOUBLE_MARKERS = 16, /* events, waits, allocations and frees */
    CUDA_DOUBLE_EVERYTHING = 31
} cuda_double_work;

/* No work of these kinds starts, on any stream, until the resume. */
void cuda_double_pause(unsigned kinds);
void cuda_double_resume(void);

/* Calls of this name, such as "ncclCommInitAll", do not return until another name or NULL is given.
 */
void cuda_double_hold_calls(const char *name);

typedef enum cuda_double_failure {
    CUDA_DOUBLE_FAIL_ALLOCATION,
    CUDA_DOUBLE_FAIL_LAUNCH,
    CUDA_DOUBLE_FAIL_COPY,
    CUDA_DOUBLE_FAIL_COLLECTIVE,
    CUDA_DOUBLE_FAIL_COMMUNICATOR,
    CUDA_DOUBLE_FAIL_CALL,               /* creating, recording, waiting, querying properties */
    CUDA_DOUBLE_FAIL_RUNNING_KERNEL,     /* a sticky error: nothing runs any more (C22) */
    CUDA_DOUBLE_FAIL_RUNNING_COLLECTIVE, /* it hangs until its communicator is aborted (N14) */
    CUDA_DOUBLE_FAILURES
} cuda_double_failure;

/* Fails the nth such thing from now, counting from 1, and `times` in a row. */
void cuda_double_fail(cuda_double_failure what, int64_t nth, int64_t times);

/* Cancels that and lifts a sticky error. Returns how many failures were injected. */
int64_t cuda_double_stop_failing(void);

typedef struct cuda_double_counts {
    /* Totals. */
    int64_t launches, finished_launches;
    int64_t copies, finished_copies, peer_copies, pageable_copies;
    int64_t packed_copies; /* kernels, which count, pause and fail as copies do */
    int64_t event_waits;
    int64_t host_waits; /* calls that wait, or may wait, for a GPU (C20) */
    int64_t groups, broadcasts, all_reduces, sends; /* a broadcast counts once for all its ranks */
    int64_t job_broadcasts;          /* between processes, once for each of this one's GPUs */
    int64_t unaligned_sends;         /* and receives (N16) */
    int64_t calls, calls_under_lock; /* as in cuda_double_costs */
    int64_t held_calls;              /* that cuda_double_hold_calls has stopped */
    unsigned contexts;               /* a bit for each initialised GPU (C29) */
    /* Allocations, streams, events, pools and communicators that exist now. */
    int64_t live_objects;
} cuda_double_counts;

cuda_double_counts cuda_double_count(void);

typedef struct cuda_double_costs {
    int64_t launches;
    int64_t cuda_calls;            /* of CUDA and NCCL, without polls */
    int64_t cuda_calls_under_lock; /* the runtime's, with polls */
    int64_t instructions;          /* of PTX, one for each thread */
    int64_t sector_bytes;          /* that kernels, copies and collectives read and wrote */
    int64_t peer_bytes;            /* that went from one GPU to another */
    int64_t longest_warp_requests; /* each of which needed the answer to the one before */
    int64_t host_round_trips;      /* times that the host had to see work end to enqueue more */
    double estimated_seconds;      /* on an H100 node */
    double busy_seconds;           /* of kernels, summed over the GPUs */
} cuda_double_costs;

/* Between these two, the host sees work end only once it can do nothing else, and in the order of
 * the estimate. So the costs do not depend on how fast this machine runs the kernels. */
void cuda_double_begin_timing(void);
cuda_double_costs cuda_double_take_costs(void);

/* What one GPU is taken to do in a second. */
typedef struct cuda_double_rates {
    double bytes, scattered_reads, scattered_writes, peer_bytes;
    double request_seconds; /* one round trip to its memory */
} cuda_double_rates;

cuda_double_rates cuda_double_get_rates(void);

/* `rows` runs of `width` bytes, `pitch` apart. Zero rows mean one. */
typedef struct cuda_double_range {
    const void *data;
    size_t width;
    bool written;
    size_t rows, pitch;
} cuda_double_range;

/* Enqueues a stand-in for a library's kernel: `run` gets a copy of `closure`, in stream order, and
 * may touch the device memory in `ranges`. */
cudaError_t cuda_double_enqueue(cudaStream_t stream, const char *name,
                                const cuda_double_range *ranges, int count, void (*run)(void *),
                                const void *closure, size_t closure_size);

#ifdef __cplusplus
}

#include <initializer_list>

inline cuda_double_range cuda_double_reads(const void *data, size_t width, size_t rows = 1,
                                           size_t pitch = 0) {
    return {data, width, false, rows, pitch};
}

inline cuda_double_range cuda_double_writes(void *data, size_t width, size_t rows = 1,
                                            size_t pitch = 0) {
    return {data, width, true, rows, pitch};
}

/* The same for a lambda that captures plain values by copy. */
template <typename Body>
cudaError_t cuda_double_enqueue(cudaStream_t stream, const char *name,
                                std::initializer_list<cuda_double_range> ranges, Body body) {
    static_assert(__is_trivially_copyable(Body), "capture only plain values");
    return cuda_double_enqueue(
        stream, name, ranges.begin(), int(ranges.size()),
        [](void *closure) { (*static_cast<Body *>(closure))(); }, &body, sizeof body);
}
#endif

#endif

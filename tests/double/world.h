/* The insides of the double. One mutex guards everything; only the bodies of operations run
 * without it. */
#ifndef CLEAVE_TESTS_DOUBLE_WORLD_H
#define CLEAVE_TESTS_DOUBLE_WORLD_H

#include "tests/double/double.h"
#include "tests/double/ptx/ptx.h"
#include "tests/double/violation.h"

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#define DOUBLE_TRY(call)                                                                           \
    do {                                                                                           \
        if (cudaError_t try_error = (call))                                                        \
            return try_error;                                                                      \
    } while (0)

namespace cuda_double {

constexpr int most_gpus = 8;
constexpr size_t page_bytes = 4096;

/* The end of the `ticket`th operation of the stream in `slot`. */
struct point {
    size_t slot;
    uint64_t ticket;
};

/* For each stream, the last of its operations that is ordered before something. */
struct vector_clock {
    std::vector<uint64_t> tickets;

    bool covers(point p) const {
        return p.ticket <= (p.slot < tickets.size() ? tickets[p.slot] : 0);
    }
    void include(point p);
    void include(const vector_clock &other);
};

struct operation {
    cuda_double_work kind = CUDA_DOUBLE_MARKERS;
    std::function<void()> body;   /* runs without the lock, and not after a sticky error */
    std::function<void()> finish; /* runs with the lock, always */
    std::function<bool()> gate;   /* asked once everything before it has finished */
    std::vector<point> after;
    /* With the lock, once it has run: its estimated end, if it could start at the given time. */
    std::function<double(double ready)> estimate;
    double issued = 0; /* the estimated time at which the host enqueued it */
};

struct stream {
    size_t slot = 0;
    int device = 0;
    bool alive = false, blocking = false, running = false;
    uint64_t enqueued = 0, finished = 0; /* they carry on when the slot is reused */
    size_t entries = 0;                  /* in the queue, without markers */
    uint64_t holds = 0, releases = 0;
    vector_clock clock;
    std::deque<std::pair<uint64_t, operation>> queue; /* each with its age among all streams */
    double last_issued = 0;
    std::vector<double> ends = {0}; /* estimated, by ticket */

    point end() const {
        return {slot, enqueued};
    }
};

struct world {
    world();

    int gpu_count, nccl_version;
    int peer_group; /* GPUs reach each other within consecutive groups of this size */
    uint64_t seed, random_state;
    size_t gpu_bytes;
    int64_t patience_ms;
    int sm_count;
    bool has_pools, loses_peer_writes, logs_launches, has_own_cards;

    std::mutex mutex;
    std::condition_variable work_arrived, work_finished;
    std::vector<std::unique_ptr<stream>> streams;
    /* What any host thread has seen finish, and so precedes whatever is enqueued next. */
    vector_clock host_clock;
    unsigned paused = 0;
    cudaError_t sticky = cudaSuccess;
    bool peer_enabled[most_gpus][most_gpus] = {};
    cuda_double_counts counts = {};
    std::string held_call;

    struct {
        int64_t skip, times;
    } failures[CUDA_DOUBLE_FAILURES] = {};
    int64_t injected = 0;

    uint64_t random();
    bool should_fail(cuda_double_failure what);
    bool are_peers(int a, int b) const {
        return a != b && a / peer_group == b / peer_group;
    }
};

world &the_world();

extern thread_local int current_device;

/* Whether the thread has made a context current, which is then that of its current device. */
extern thread_local bool has_context;

struct call_kind {
    bool is_cuda, is_poll, needs_context;
    double host_seconds;
};

constexpr call_kind steering_call = {false, false, false, 0};  /* one of double.h */
constexpr call_kind quick_call = {true, false, false, 0.1e-6}; /* answered without a GPU */
constexpr call_kind plain_call = {true, false, true, 1.5e-6};
constexpr call_kind contextless_call = {true, false, false, 1.5e-6};
constexpr call_kind work_call = {true, false, true, 4e-6}; /* a launch or a copy */
constexpr call_kind poll_call = {true, true, true, 0};
constexpr call_kind contextless_poll_call = {true, true, false, 0};

/* One call of the API. */
struct api_call {
    explicit api_call(const char *function, call_kind kind = plain_call);

    const char *name;
    world &w;
    mutable std::unique_lock<std::mutex> lock;

    /* Notes an error as this thread's last (C23), unless the call is the driver's or NCCL's. */
    cudaError_t result(cudaError_t error) const;
    /* The sticky error, else an injected one, else success. */
    cudaError_t admit(cuda_double_failure what = CUDA_DOUBLE_FAILURES) const;
    cudaError_t check_device(int device) const;
    stream &stream_of(cudaStream_t handle) const;
    /* The same for a call that enqueues, which waits while the stream is full (C31). */
    stream &stream_with_room(cudaStream_t handle) const;
    void require_current(const stream &s) const;
    /* For the calls of C20. */
    void may_block() const;
    /* Blocks until the point has passed, and learns what the clock knows. */
    cudaError_t wait_for(point p, vector_clock known);
};

/* Objects that the API names by handles. A handle is never used twice, so a stale one shows. */
void *handle_create(char kind, void *object);
void *handle_object(const api_call &call, char kind, const void *handle);
void handle_destroy(const void *handle);

/* ---- Running streams ---- */

extern thread_local bool in_stream_work;

/* Appends the operation. The stream's clock is then the operation's. */
void enqueue(stream &s, operation op);
bool has_passed(point p);
bool names_default_stream(cudaStream_t handle);
bool is_legacy(const stream &s);
stream *legacy_stream(int device); /* NULL until it has been used */
void hurry(int change);            /* how many threads wait for streams */

bool has_pending_work();

cudaError_t query_event(const api_call &call, cudaEvent_t handle);
/* The event follows all that has been enqueued on any stream of the GPU. */
cudaError_t record_after_gpu(const api_call &call, cudaEvent_t handle, int device);

/* ---- Estimated time (timeline.cc), and when the host sees it pass (horizon.cc) ---- */

/* What a GPU can do for only one operation at a time. */
enum class engine {
    multiprocessors,
    link_out,
    link_in,
    from_host,
    to_host,
    count
};

constexpr int host_side = -1; /* where a GPU's number is expected */

void spend_host_time(double seconds);
/* The thread's call follows one that another thread may have made, and that ended then. */
void follow_call(double issued);
double host_time();
void note_issue(stream &s, operation &op);
/* When the stream's first operation could start, once all that it waits for has run. */
double ready_time(const stream &s, const operation &op);
void note_end(stream &s, const operation &op);
double end_time(point p);
void note_seen(point p);
/* Each returns the end of work that can start at `ready`. */
double estimate_kernel(const char *name, int device, const ptx::counts &did, double ready);
double estimate_copy(int from, int to, size_t bytes, double ready);
double estimate_fill(int device, size_t bytes, double ready);
double estimate_exchange(int device, bool among_peers, size_t sent, size_t received, double ready);
bool is_timing();
void start_report(const char *path);

/* Whether the host may know that the point has passed. If not, the host is taken to wait for it. */
bool is_visible(point p);
bool is_spinning(); /* this thread, on work that has not passed */
void note_host_activity();
void reset_horizon(double time);
/* Whether the host has had to wait for a GPU since this was last asked. */
bool take_host_stall();

/* ---- Memory ---- */

/* Strided bytes that an operation reads or writes. */
struct byte_range {
    byte_range(const void *data, size_t run_bytes, bool is_written);
    byte_range &repeat(int64_t count, int64_t stride);

    uintptr_t begin, end; /* of the hull */
    size_t width;
    bool written;
    std::vector<std::pair<int64_t, int64_t>> axes; /* (stride, count) */

    bool overlaps(const byte_range &other) const;
};

/* A launch that may touch less than its ranges is judged by the bytes that it did touch. */
struct launch_trace {
    ptx::footprint touched;
    bool has_run = false;
};

struct access {
    byte_range range;
    point at;
    const char *name;
    std::shared_ptr<launch_trace> trace;
};

enum class memory_kind {
    device,
    pooled,
    pinned,
    registered,
    managed
};

struct memory_pool;

struct allocation {
    char *data;
    size_t bytes;
    memory_kind kind;
    int device;
    std::shared_ptr<memory_pool> pool;
    point born = {0, 0};
    std::vector<access> accesses; /* that the host has not seen finish */

    bool on_device() const {
        return kind == memory_kind::device || kind == memory_kind::pooled;
    }
};

/* The allocation that holds the whole range, or NULL for pageable memory. */
allocation *allocation_of(const byte_range &range, const char *user);
bool is_reachable(const allocation &a, int device);
/* Ranges for the memory that a kernel may use undeclared: the program's own, or all. */
void add_undeclared(int device, bool all, std::vector<byte_range> &ranges);

/* Checks the accesses of the operation that was last enqueued on `s`, and remembers them. */
void note_accesses(const stream &s, const char *name, const std::vector<byte_range> &ranges,
                   const std::shared_ptr<launch_trace> &trace = {});
void end_trace(launch_trace &trace);
/* Everything that used the allocation must precede the clock. */
void check_unused(const allocation &a, const vector_clock &clock, const char *rule,
                  const char *name);

/* Device memory lies in an arena that faults, except while a kernel has parts of it open. */
char *arena_allocate(size_t bytes);
void arena_free(char *data, size_t bytes);
bool arena_contains(uintptr_t address);
char *backing_of(const void *address); /* where the double itself reaches those bytes */
void arena_open(const char *kernel, const std::vector<byte_range> &ranges);
void arena_close();
void fill_with_garbage(char *data, size_t bytes);

/* ---- NCCL and kernels ---- */

void check_no_open_collective(const char *name);
void check_not_in_group(const stream &s);

/* A kernel in PTX, as a module offers it. */
struct function {
    std::shared_ptr<const ptx::kernel> code;
    bool copies_pieces = false; /* it is the kernel of packed copies, which is in no task */
    size_t most_dynamic_shared_bytes[most_gpus] = {}; /* where the program has raised the limit */
};

constexpr size_t plain_shared_bytes = 48 << 10, most_shared_bytes = 227 << 10;
constexpr int threads_of_an_sm = 2048;

cudaError_t launch_function(const api_call &call, const function &f,
                            const cudaLaunchConfig_t &config, void **arguments);

/* Calls `thread` once for every thread of the grid. */
void run_grid(const char *name, dim3 grid, dim3 block, uint64_t random, void (*thread)(void *),
              void *closure);

} // namespace cuda_double

#endif

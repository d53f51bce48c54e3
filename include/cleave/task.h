/* Tasks: kernels applied to declared slices, and the futures, groups and streams that order them.
 *
 * The result always equals that of running the tasks one after another, in the order submitted. */
#ifndef CLEAVE_TASK_H
#define CLEAVE_TASK_H

#include <cleave/array.h>

/* The most bytes that a task's result can have. */
#define CLEAVE_MAX_RESULT 256

typedef struct cleave_future cleave_future; /* the outcome of work that has been submitted */
typedef struct cleave_group cleave_group;   /* tasks that share options, and finish as one */
typedef struct cleave_stream cleave_stream; /* an in-order queue on a device: see stream.h */

/* Where an argument's buffer lies in the view that was launched. Each has an entry for each axis.
 * Element i of the view is element i - begin of the buffer. */
typedef struct cleave_window {
    const int64_t *begin; /* negative where a halo starts before the view */
    const int64_t *shape; /* of the launched view */
} cleave_window;

/* What a kernel is given. It is valid until the kernel function returns; for a `cuda` variant the
 * memory behind the buffers and `result` stays valid for the work enqueued on `stream`. */
typedef struct cleave_call {
    cleave_runtime *runtime;
    const cleave_buffer *args;
    int arg_count;
    int device;           /* -1 for a host that is not in the runtime's list */
    const void *params;   /* the task's copy, aligned for any type */
    void *result;         /* `result_size` zeroed bytes that CPU or GPU code may store to */
    void *stream;         /* a cudaStream_t, whose device is current; NULL on the CPU */
    void *const *streams; /* for a task over several devices: the stream of each argument */
    int64_t part;         /* under cleave_launch, which partition this is, from 0 */
    /* Under cleave_launch, and otherwise NULL. They point to host memory. */
    const int64_t *begin, *end;   /* the task's box in the leader's view, for each of its axes */
    const cleave_window *windows; /* one for each argument */
} cleave_call;

/* A `cpu` variant does its work on the calling thread. A `cuda` variant runs on the host too, and
 * enqueues its work on call->stream without waiting for it. Neither may wait for other tasks. */
typedef cleave_status (*cleave_kernel_function)(const cleave_call *call);

/* What a task runs: a function for CPUs, one for GPUs, or both. Each is a *variant*. */
typedef struct cleave_kernel {
    size_t size;
    const char *name;                 /* must outlive the runtime */
    cleave_kernel_function cpu, cuda; /* one may be NULL */
} cleave_kernel;

/* The initialiser of a cleave_kernel, with its size and the given members. */
#define CLEAVE_KERNEL(...)                                                                         \
    { .size = sizeof(cleave_kernel), __VA_ARGS__ }

/* A view that a task uses, and how it does. Build one with cleave_in and the like. */
typedef struct cleave_arg {
    cleave_view view;
    cleave_mode mode;
    uint32_t flags;
    cleave_devices device;
    int64_t halo;
    const cleave_view *index;
    int index_axis;
    int reduction;
    union {
        int64_t reserved[2];          /* must be zero */
        const struct cleave_cut *cut; /* set only by cleave_cut_as */
    };
} cleave_arg;

/* An argument that the task only reads. */
CLEAVE_API cleave_arg cleave_in(cleave_view view);
/* An argument of which the task writes every element. Its old values are not fetched. */
CLEAVE_API cleave_arg cleave_out(cleave_view view);
/* An argument that the task reads and writes. */
CLEAVE_API cleave_arg cleave_inout(cleave_view view);
/* As cleave_inout, but consecutive tasks that use the view so take turns in any order. */
CLEAVE_API cleave_arg cleave_commute(cleave_view view);

/* `bytes` of uninitialised memory on the task's device, within its budget, aligned to 64. */
CLEAVE_API cleave_arg cleave_scratch(int64_t bytes);

/* Declares the slice for the task's children only. It is not fetched, and its `data` is NULL. */
CLEAVE_API cleave_arg cleave_for_children(cleave_arg arg);

/* Puts the argument on one device. A task whose arguments name several spans them: its kernel is
 * called once, with every pointer and stream. They must be all GPUs or all not. */
CLEAVE_API cleave_arg cleave_on(int device, cleave_arg arg);

/* For cleave_launch: widens each part by `width` on every side, as far as the view reaches. */
CLEAVE_API cleave_arg cleave_halo(cleave_arg arg, int64_t width);

/* For cleave_launch: gives every task the whole view. One that is only read is broadcast. */
CLEAVE_API cleave_arg cleave_shared(cleave_arg arg);

/* A task to submit: a kernel, its arguments and parameters, and where and when it may run. */
typedef struct cleave_task {
    size_t size;
    const cleave_kernel *kernel; /* NULL only brings arguments, all inputs, to their devices */
    const cleave_arg *args;
    int arg_count;
    int priority; /* of the tasks that are ready, higher goes first */
    const void *params;
    size_t params_size;
    size_t result_size;     /* at most CLEAVE_MAX_RESULT */
    cleave_devices devices; /* where it may run; default: wherever the kernel has a variant */
    /* Where the `locality` and `owner` policies put it. By default they start from the home of
     * the first written argument, and `locality` may find a sooner finish elsewhere. */
    cleave_devices home;
    bool on_host; /* runs the `cpu` variant in host memory, even if the host is not listed */
    cleave_stream *stream;       /* runs on its device, after its earlier work */
    cleave_group *group;         /* an open group to join */
    cleave_future *const *after; /* starts after these have finished, and fails if one did */
    int64_t after_count;
    /* In place of `devices` and `home`, for devices of any number. */
    cleave_device_range device_range, home_range;
} cleave_task;

/* A cleave_task with its size and the given members. In C++, use cleave::task (cleave.hpp). */
#define CLEAVE_TASK(...) CLEAVE_DETAIL_WITH_LISTS(cleave_task, __VA_ARGS__)

/* Sets a task's `args` and `arg_count`. The list lasts to the end of the enclosing block. In C++ it
 * would not, so keeping it there is a compile error. */
#define CLEAVE_ARGS(...)                                                                           \
    .args = CLEAVE_DETAIL_MEMBER_LIST(cleave_arg,                                                  \
                                      "CLEAVE_ARGS would dangle in C++: use "                      \
                                      "cleave::task(kernel).args(...) from <cleave/cleave.hpp>",   \
                                      __VA_ARGS__),                                                \
    .arg_count = (int)CLEAVE_DETAIL_COUNT(cleave_arg, __VA_ARGS__)

/* Sets a task's `params` and `params_size` from a variable. */
#define CLEAVE_PARAMS(object) .params = &(object), .params_size = sizeof(object)

/* Sets `after` and `after_count`, of a task or of options. The list lasts as CLEAVE_ARGS's does. */
#define CLEAVE_AFTER(...)                                                                          \
    .after =                                                                                       \
        CLEAVE_DETAIL_MEMBER_LIST(cleave_future *,                                                 \
                                  "CLEAVE_AFTER would dangle in C++: use after(...) of "           \
                                  "cleave::task or cleave::options, from <cleave/cleave.hpp>",     \
                                  __VA_ARGS__),                                                    \
    .after_count = (int64_t)CLEAVE_DETAIL_COUNT(cleave_future *, __VA_ARGS__)

/* Submits a task, copying all that it needs. If `future` is not NULL the caller gets one to
 * release. It waits only while the runtime's window is full.
 *
 * Called from a kernel, it submits a child, and never waits. Children start when that kernel has
 * returned, and take their parent's place in program order. They may use what the parent declared
 * and arrays that it created.
 *
 * Refused: a written argument that overlaps another, unless they are the same view
 * (CLEAVE_ERR_INVALID); arguments that no allowed device has room for (CLEAVE_ERR_MEMORY).
 * A task that fails later poisons what it writes: readers are skipped and report its error. */
CLEAVE_API cleave_status cleave_submit(cleave_runtime *runtime, const cleave_task *task,
                                       cleave_future **future);

/* Submits the task once per partition of its leader, at that partition's home. The leader is the
 * argument made by cleave_over, else the first written one, else the first; those that are passed
 * whole, at a ratio or by offsets do not count. The other arguments are cut at the same positions,
 * and must have the same length along each axis that is cut, unless a cut (launch.h) says
 * otherwise. The future covers all the tasks. Otherwise as cleave_submit; tasks submitted before a
 * refusal still run. */
CLEAVE_API cleave_status cleave_launch(cleave_runtime *runtime, const cleave_task *task,
                                       cleave_future **future);

/* Blocks until the task and its children have finished, and returns their earliest failure. Fails
 * with CLEAVE_ERR_DEADLOCK where cleave_acquire would. `get` then copies the task's result, whose
 * size must match. */
CLEAVE_API cleave_status cleave_future_wait(cleave_future *future);
CLEAVE_API cleave_status cleave_future_get(cleave_future *future, void *result, size_t size);
/* Whether cleave_future_wait would return at once. */
CLEAVE_API bool cleave_future_ready(const cleave_future *future);
/* Drops the caller's reference; the task goes on. Accepts NULL, and may outlive the runtime. */
CLEAVE_API void cleave_future_release(cleave_future *future);

/* How an operation or a group is ordered, beyond what its slices imply, and the choices that NumPy
 * takes as keywords. Always optional. */
typedef struct cleave_options {
    size_t size;
    cleave_stream *stream; /* starts after the stream's earlier work, and its later work waits */
    cleave_group *group;
    cleave_future *const *after;
    int64_t after_count;
    cleave_future **done; /* receives a future to release */
    int priority;
    /* Gather and scatter start from the raw indices, and keep no plan. Segmented reductions check
     * their offsets again, and do not remember having done so. */
    bool no_plan_cache;
    /* Non-zero lets floating-point sums, products, means and scatter-adds combine their terms in
     * any order, so that only partial results travel. The last bits may then depend on the devices.
     * Given to a group or to cleave_feed, it holds for the operations that join the group. */
    int64_t any_order;

    /* Keywords. A function names those that it takes, and any other is CLEAVE_ERR_INVALID. They
     * never pass from a group to its operations. */
    bool keep_dims;    /* reductions: a reduced axis stays, with length 1 */
    bool exclusive;    /* scans leave out the element itself, and linspace the stop */
    bool descending;   /* sorts: the largest comes first */
    bool right;        /* searches: the place after equal values, not before them */
    double correction; /* variances: divide by the count minus this, which is NumPy's ddof */
    const cleave_view *seed_array; /* random numbers: one integer that is added to the seed */
} cleave_options;

/* A cleave_options with its size and the given members. In C++, use cleave::options (cleave.hpp).
 */
#define CLEAVE_OPTIONS(...) CLEAVE_DETAIL_WITH_LISTS(cleave_options, __VA_ARGS__)

/* Opens a group. The tasks that join it share its options, and finish as one. On a stream, the
 * group holds up the stream's later work until it is ended. options->done is set by the end. */
CLEAVE_API cleave_status cleave_group_begin(cleave_runtime *runtime, const cleave_options *options,
                                            cleave_group **group);

/* Closes the group, whose handle is then CLEAVE_ERR_INVALID. `status` is the outcome of submitting
 * its tasks, and is returned; options->done is set only if it is CLEAVE_OK. A kernel ends the
 * groups that it opened before it returns. */
CLEAVE_API cleave_status cleave_group_end(cleave_group *group, cleave_status status);

/* Closes the group and waits for it, as cleave_future_wait does. */
CLEAVE_API cleave_status cleave_group_wait(cleave_group *group);

#endif

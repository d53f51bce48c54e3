/* Arrays: creating and destroying them, their partitions, and access from the host. */
#ifndef CLEAVE_ARRAY_H
#define CLEAVE_ARRAY_H

#include <cleave/runtime.h>
#include <cleave/view.h>

/* One partition of an uneven split. */
typedef struct cleave_share {
    int device;
    int64_t length; /* along the layout's axis */
    void *data;     /* for cleave_array_adopt: the partition's elements, in that device's memory */
} cleave_share;

/* How an array is split, and so where each part is at home. A home guides placement; any task may
 * use any slice anywhere. The default is one even part per device along axis 0. Use at most one
 * of `shares`, `block`, `tile` and `replicated`, and none of them with a grid, `balance` or
 * CLEAVE_PER_WORKER. */
typedef struct cleave_layout {
    int axis;
    bool replicated;            /* one part that has no home; cleave_replicate spreads it */
    int64_t parts;              /* even parts, consecutive ones sharing a device; or of `shares` */
    const cleave_share *shares; /* uneven parts */
    int64_t block;              /* blocks of this length, dealt to the devices in turn */
    int64_t tile[2];            /* tiles over `axis` and the next, dealt over a grid of devices */
    cleave_devices devices;     /* the devices to use; default all */
    __extension__ union {
        int64_t reserved[4]; /* zero, except for the members below */
        __extension__ struct {
            int64_t unused; /* must be zero */
            /* A grid of `parts` even blocks over this many axes, from `axis` on; by default one
             * block for each device. It is the grid with the least surface between devices.
             * Arrays whose shapes are in proportion, however small, get the same grid and homes. */
            int64_t grid_axes;
            const int64_t *grid; /* the blocks along each of those axes; NULL or 0 means choose */
            /* CSR offsets: integers that never fall, one more than `axis` is long. The rows are cut
             * so that the parts have about equal numbers of entries. Creating the array then reads
             * some offsets, so it blocks and fails as cleave_read does. */
            const cleave_view *balance;
        };
    };
} cleave_layout;

/* For `parts`: one for each GPU and each CPU worker, and at least one for each device. */
#define CLEAVE_PER_WORKER (INT64_MIN + 1)

/* The blocks along each axis, as members of a layout: .layout = {CLEAVE_GRID(4, 2, 1)}. The list
 * lasts as CLEAVE_ARGS's does. */
#define CLEAVE_GRID(...)                                                                           \
    .grid_axes = (int64_t)CLEAVE_DETAIL_COUNT(int64_t, __VA_ARGS__),                               \
    .grid = CLEAVE_DETAIL_MEMBER_LIST(int64_t,                                                     \
                                      "CLEAVE_GRID would dangle in C++: use "                      \
                                      "cleave::layout().grid(...) from <cleave/cleave.hpp>",       \
                                      __VA_ARGS__)

/* The kind of the host's copy. Without a GPU all are ordinary memory. */
typedef enum cleave_host_memory {
    CLEAVE_HOST_PAGEABLE = 0, /* GPUs reach it through pinned staging buffers */
    CLEAVE_HOST_PINNED,       /* GPUs copy it directly */
    CLEAVE_HOST_MAPPED,       /* pinned, and an acquired pointer is valid in kernels too */
    CLEAVE_HOST_MANAGED       /* CUDA's unified memory */
} cleave_host_memory;

/* What array to create: its dtype, shape and layout. */
typedef struct cleave_array_spec {
    size_t size;
    const char *name; /* for messages */
    const cleave_dtype *dtype;
    int ndim;
    bool fortran_order;
    int64_t shape[CLEAVE_MAX_DIMS];
    cleave_layout layout;
    cleave_host_memory host_memory; /* for cleave_array_bind: what the memory already is */
    /* For the caller's own memory: called once, from any thread, when Cleave has done with it. */
    void (*release)(void *context);
    void *release_context;
    /* Hidden cells on each side of every axis, as room for a launch's periodic halos. The array's
     * view and its parts leave them out, so the view is not contiguous. Not for the caller's own
     * memory. */
    int64_t padding;
    /* In place of layout.devices, for devices of any number. */
    cleave_device_range device_range;
} cleave_array_spec;

/* A cleave_array_spec with its size and the given members. */
#define CLEAVE_ARRAY(...) CLEAVE_DETAIL_WITH_LISTS(cleave_array_spec, __VA_ARGS__)

/* Sets `ndim` and `shape`: CLEAVE_SHAPE(rows, columns). */
#define CLEAVE_SHAPE(...)                                                                          \
    .ndim = (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), .shape = {__VA_ARGS__}

/* Creates an array with undefined contents and gives a view of all of it. No memory is taken,
 * on the host or on a device, until something uses it there. */
CLEAVE_API cleave_status cleave_array_create(cleave_runtime *runtime, const cleave_array_spec *spec,
                                             cleave_view *array);

/* Creates an array with the shape of `like`, split where `like` is. NULL keeps its dtype. If `like`
 * is all of an array with padding, it gets that padding too. */
CLEAVE_API cleave_status cleave_array_create_like(cleave_view like, const cleave_dtype *dtype,
                                                  cleave_view *array);

/* The same two as expressions. After a failure the view carries the error to the call that uses it.
 * They suit a scope (see scope.h), which then destroys the array. */
CLEAVE_API cleave_view cleave_new_array(cleave_runtime *runtime, const cleave_array_spec *spec);
CLEAVE_API cleave_view cleave_new_like(cleave_view like, const cleave_dtype *dtype);

#ifndef __cplusplus
/* cleave_new_array from a dtype and the spec's other members. It is for C only.
 *     cleave_view u = CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(n, n), .layout.grid_axes = 2); */
#define CLEAVE_NEW(runtime, ...) cleave_new_array(runtime, &CLEAVE_ARRAY(.dtype = __VA_ARGS__))
#endif

/* Makes `data` the host's copy of a new array. Nothing is copied until a device needs it. Until
 * the array is destroyed, touch the memory only between cleave_acquire and cleave_release. */
CLEAVE_API cleave_status cleave_array_bind(cleave_runtime *runtime, const cleave_array_spec *spec,
                                           void *data, cleave_view *array);

/* Makes one array of the dense buffers in spec->layout.shares, whose contents must be complete.
 * They stay the caller's, are never evicted, and do not count against the budget. */
CLEAVE_API cleave_status cleave_array_adopt(cleave_runtime *runtime, const cleave_array_spec *spec,
                                            cleave_view *array);

/* Destroys the array behind `view`; tasks that still use it finish first. Accepts a zeroed view.
 * Afterwards every call refuses its views with CLEAVE_ERR_INVALID, this one too.
 * It does not wait, with one exception: for a bound or adopted array without a `release` callback
 * it waits until the caller's memory holds the final values and is free to reuse. That wait
 * returns the array's failure, if it has one; if it cannot begin, as with
 * CLEAVE_ERR_DEADLOCK, the array lives on. */
CLEAVE_API cleave_status cleave_array_destroy(cleave_view view);

/* The runtime and name of a valid view's array. The name lives as long as the array. */
CLEAVE_API cleave_runtime *cleave_runtime_of(cleave_view view);
CLEAVE_API const char *cleave_name_of(cleave_view view);

/* A box of a view that lies in one partition. */
typedef struct cleave_part {
    int64_t number; /* counts from 1; zero the struct to start */
    int device;     /* the home, or -1 if there is none */
    int64_t begin[CLEAVE_MAX_DIMS], end[CLEAVE_MAX_DIMS];
    cleave_view view; /* the box itself */
} cleave_part;

/* Steps through the non-empty boxes into which its array's partitions cut `view`, in C order:
 *     for (cleave_part part = {0}; cleave_next_part(view, &part);) ...
 * The boxes always cover the view exactly. After a reshape one may reach into other partitions. */
CLEAVE_API bool cleave_next_part(cleave_view view, cleave_part *part);

/* The home of the view's central element, as CLEAVE_ON gives it; empty if it has none. */
CLEAVE_API cleave_devices cleave_home(cleave_view view);
/* The same by its number, or -1. */
CLEAVE_API int cleave_home_device(cleave_view view);

/* How a task, or the host, uses a view. */
typedef enum cleave_mode {
    CLEAVE_IN = 1,
    CLEAVE_OUT = 2, /* every element gets written, so nothing is fetched */
    CLEAVE_INOUT = 3,
    CLEAVE_COMMUTE = 7 /* as CLEAVE_INOUT; neighbouring such tasks run singly but in any order */
} cleave_mode;

/* A view as it lies in one memory. Element (i, j) is at data + i * strides[0] + j * strides[1],
 * aligned for its dtype. It may be passed to a GPU kernel by value. */
typedef struct cleave_buffer {
    void *data; /* NULL if there are no elements */
    const cleave_dtype *dtype;
    int64_t count;
    int64_t item_size;
    int ndim;
    bool contiguous; /* in C order, so `data` can be indexed from 0 to count - 1 */
    int64_t shape[CLEAVE_MAX_DIMS];
    int64_t strides[CLEAVE_MAX_DIMS]; /* bytes; may be negative or zero */
    int64_t origin[CLEAVE_MAX_DIMS];  /* the first element's index on each axis of the array */
} cleave_buffer;

/* The address of the element that is `position`th in C order. */
static inline CLEAVE_HOST_DEVICE void *cleave_element(const cleave_buffer *buffer,
                                                      int64_t position) {
    char *address = (char *)buffer->data;
    if (buffer->contiguous)
        return address + position * buffer->item_size;
    for (int d = buffer->ndim - 1; d > 0; d--) {
        address += position % buffer->shape[d] * buffer->strides[d];
        position /= buffer->shape[d];
    }
    return address + position * buffer->strides[0];
}

/* Elements of one- and two-dimensional buffers, as lvalues. */
#define CLEAVE_AT(type, buffer, i) (*(type *)((char *)(buffer).data + (i) * (buffer).strides[0]))
#define CLEAVE_AT2(type, buffer, i, j)                                                             \
    (*(type *)((char *)(buffer).data + (i) * (buffer).strides[0] + (j) * (buffer).strides[1]))

/* Blocks until earlier tasks are done with `view`, brings it to the host and lends it to the
 * caller. Later tasks that conflict wait until cleave_release, which any thread may call once.
 * Fails with the first cause if it reads what a failed task wrote, and with CLEAVE_ERR_DEADLOCK
 * in a kernel or behind a view that this thread has acquired. Release accepts NULL. */
CLEAVE_API cleave_status cleave_acquire(cleave_view view, cleave_mode mode,
                                        const cleave_buffer **buffer);
CLEAVE_API void cleave_release(const cleave_buffer *buffer);

/* Copy the view's elements, in C order, to or from `size` bytes of the caller's. The size must
 * match. Only those bytes move. They block and fail as cleave_acquire does. */
CLEAVE_API cleave_status cleave_read(cleave_view view, void *values, size_t size);
CLEAVE_API cleave_status cleave_write(cleave_view view, const void *values, size_t size);

#endif

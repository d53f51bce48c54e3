/* Reading a whole .npy file into an array. */
#include "core/error.h"
#include "core/options.h"
#include "interop/npy/file_parts.h"
#include "interop/npy/read.h"
#include "ops/base/operation.h"

#include <cleave/copy.h>
#include <cleave/npy.h>
#include <cleave/ranks.h>
#include <cleave/task.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Page faults and copying bound a read from the page cache, so the workers share a large one. */
#define PIECE_BYTES (16 * MIB)

typedef struct piece {
    cleave_npy *file;
    int64_t first, count;
    void *values;
    atomic_bool *failed;
} piece;

/* The task itself never fails, or a later cleave_wait would report the bad file again. */
static cleave_status read_piece(const cleave_call *call) {
    const piece *p = call->params;
    if (!*p->failed && cleave_npy_read(p->file, p->first, p->count, p->values) != CLEAVE_OK)
        *p->failed = true;
    return CLEAVE_OK;
}

static bool read_in_parallel(cleave_runtime *rt, cleave_npy *file, const cleave_buffer *to) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "read .npy", .cpu = read_piece);
    atomic_bool failed = false;
    cleave_future *in_flight[CLEAVE_MAX_DEVICES] = {0};
    int64_t step = max64(PIECE_BYTES / to->item_size, 1), pieces = ceil_div(to->count, step);
    for (int64_t i = 0; i < pieces + COUNT_OF(in_flight); i++) {
        cleave_future **slot = &in_flight[i % COUNT_OF(in_flight)];
        if (*slot && cleave_future_wait(*slot) != CLEAVE_OK)
            failed = true;
        cleave_future_release(*slot);
        *slot = NULL;
        if (i >= pieces || failed)
            continue;
        piece p = {file, i * step, min64(step, to->count - i * step), cleave_element(to, i * step),
                   &failed};
        if (cleave_submit(rt, &CLEAVE_TASK(.kernel = &kernel, .on_host = true, CLEAVE_PARAMS(p)),
                          slot) != CLEAVE_OK)
            failed = true;
    }
    return !failed;
}

static cleave_status read_run(void *file, int64_t first, int64_t count, void *values) {
    return cleave_npy_read(file, first, count, values);
}

/* A compressed array cannot be entered in the middle, so every rank unpacks all of it, a slab at a
 * time, and keeps its own part of each. */
typedef struct slab {
    cleave_npy *file;
    int64_t item_size, next;
    char *values;
} slab;

static cleave_status copy_run(void *context, int64_t first, int64_t count, void *values) {
    const slab *s = context;
    memcpy(values, s->values + first * s->item_size, (size_t)(count * s->item_size));
    return CLEAVE_OK;
}

/* The axes before `axis` have length 1. */
static cleave_status read_slabs(slab *s, cleave_view view, int axis) {
    int64_t count = cleave_count(view);
    if (count * s->item_size <= PIECE_BYTES || count == 1) {
        CLEAVE_TRY(cleave_agree(cleave_runtime_of(view),
                                cleave_npy_read(s->file, s->next, count, s->values)));
        s->next += count;
        return file_parts_move(view, CLEAVE_OUT, copy_run, s);
    }
    int64_t length = view.shape[axis];
    int64_t rows = max64(PIECE_BYTES / (count / length * s->item_size), 1);
    for (int64_t i = 0; i < length; i += rows)
        CLEAVE_TRY(read_slabs(s, cleave_range(view, axis, i, min64(i + rows, length)), axis + 1));
    return CLEAVE_OK;
}

static cleave_status read_across_ranks(cleave_npy *file, cleave_view array) {
    cleave_runtime *rt = cleave_runtime_of(array);
    if (!cleave_npy_is_sequential(file)) {
        CLEAVE_TRY(cleave_agree(rt, npy_share(file, cleave_rank(rt) == 0)));
        return file_parts_move(array, CLEAVE_OUT, read_run, file);
    }
    slab s = {file, cleave_dtype_size(array.dtype)};
    s.values = malloc((size_t)max64(PIECE_BYTES, s.item_size));
    cleave_status status = cleave_agree(rt, s.values ? CLEAVE_OK : out_of_memory());
    if (status == CLEAVE_OK)
        status = read_slabs(&s, array, 0);
    free(s.values);
    return status;
}

/* `array` is contiguous, and has its elements in the file's order. */
static cleave_status read_into(cleave_npy *file, cleave_view array) {
    if (cleave_rank_count(cleave_runtime_of(array)) > 1)
        return read_across_ranks(file, array);
    const cleave_buffer *buffer;
    CLEAVE_TRY(cleave_acquire(array, CLEAVE_OUT, &buffer));
    bool is_read = npy_reads_in_parallel(file) && buffer->count * buffer->item_size > PIECE_BYTES &&
                   read_in_parallel(cleave_runtime_of(array), file, buffer);
    /* After a failure among the workers, this finds the cause. */
    cleave_status status =
        is_read ? CLEAVE_OK : cleave_npy_read(file, 0, buffer->count, buffer->data);
    cleave_release(buffer);
    return status;
}

/* A file is read in one piece, so an array with padding gets its values from one without. */
static cleave_status move_into_padding(cleave_runtime *rt, const cleave_array_spec *spec,
                                       cleave_view *array) {
    cleave_view plain = *array;
    *array = (cleave_view){0};
    cleave_status status = cleave_array_create(rt, spec, array);
    if (status == CLEAVE_OK)
        status = cleave_assign(*array, plain, NULL);
    (void)cleave_array_destroy(plain);
    return status;
}

static cleave_status load(cleave_runtime *rt, cleave_npy *file, const cleave_array_spec *wanted,
                          cleave_view *result) {
    cleave_array_spec spec = *cleave_npy_spec(file);
    spec.name = wanted->name ? wanted->name : spec.name;
    spec.layout = wanted->layout;
    spec.device_range = wanted->device_range;
    spec.host_memory = wanted->host_memory;
    CLEAVE_TRY(npy_name_file(file, operation_check_size(rt, spec.ndim, spec.shape, spec.dtype)));
    cleave_view array;
    CLEAVE_TRY(cleave_array_create(rt, &spec, &array));
    cleave_status status =
        read_into(file, spec.fortran_order ? cleave_transpose(array, NULL) : array);
    spec.padding = wanted->padding;
    if (status == CLEAVE_OK && spec.padding != 0)
        status = move_into_padding(rt, &spec, &array);
    if (status == CLEAVE_OK)
        *result = array;
    else
        cleave_array_destroy(array);
    return status;
}

/* Ranks that opened a pipe would each take some of it, or wait for a writer that has gone. */
static cleave_status open_for(const cleave_runtime *rt, const char *path, cleave_npy **file) {
    struct stat about;
    if (cleave_rank_count(rt) > 1 && path && stat(path, &about) == 0 && !S_ISREG(about.st_mode) &&
        !S_ISDIR(about.st_mode))
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "'%.300s' is not a regular file, so the ranks cannot each read their part",
                    path);
    return cleave_npy_open(path, file);
}

cleave_status cleave_npy_load(cleave_runtime *rt, const char *path, const cleave_array_spec *spec,
                              cleave_view *array) {
    if (!rt || !array)
        return FAIL(CLEAVE_ERR_INVALID, "loading a .npy file needs a runtime and an output");
    cleave_array_spec wanted;
    CLEAVE_TRY(options_read(&wanted, sizeof wanted, spec, "cleave_array_spec"));
    cleave_npy *file = NULL;
    cleave_status status = cleave_agree(rt, open_for(rt, path, &file));
    if (status == CLEAVE_OK)
        status = load(rt, file, &wanted, array);
    cleave_npy_close(file);
    return status;
}

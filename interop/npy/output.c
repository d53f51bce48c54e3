/* Writing a buffer's elements in order. */
#include "interop/npy/output.h"
#include "core/error.h"
#include "core/strided.h"

#include <stdlib.h>
#include <string.h>

/* Scattered elements are gathered this many bytes at a time. */
#define CHUNK_BYTES MIB

/* Writes the block of `all` that starts at `from` and spans the axes from `a` on. The `to_stride`s
 * are those of the file. */
static cleave_status write_block(cleave_file *file, const strided_copy *all, int a,
                                 const char *from) {
    if (a == all->depth)
        return cleave_file_write(file, from, (size_t)all->width);
    struct strided_axis axis = all->axis[a];
    int64_t rows = CHUNK_BYTES / axis.to_stride;
    for (int64_t i = 0; rows == 0 && i < axis.count; i++)
        CLEAVE_TRY(write_block(file, all, a + 1, from + i * axis.from_stride));
    strided_copy chunk = {.to = all->to, .width = all->width, .depth = all->depth - a};
    memcpy(chunk.axis, all->axis + a, (size_t)chunk.depth * sizeof axis);
    for (int64_t i = 0; rows > 0 && i < axis.count; i += rows) {
        chunk.from = from + i * axis.from_stride;
        chunk.axis[0].count = min64(rows, axis.count - i);
        strided_run(&chunk);
        CLEAVE_TRY(cleave_file_write(file, chunk.to, (size_t)strided_bytes(&chunk)));
    }
    return CLEAVE_OK;
}

static cleave_status write_elements(cleave_file *file, const cleave_buffer *buffer) {
    strided_copy all = {.width = buffer->item_size, .depth = buffer->ndim};
    int64_t bytes = buffer->item_size;
    for (int d = buffer->ndim - 1; d >= 0; d--) {
        all.axis[d] = (struct strided_axis){buffer->shape[d], bytes, buffer->strides[d]};
        bytes *= buffer->shape[d];
    }
    if (bytes == 0)
        return CLEAVE_OK;
    strided_simplify(&all);
    all.to = malloc((size_t)min64(bytes, CHUNK_BYTES));
    if (!all.to)
        return out_of_memory();
    cleave_status status = write_block(file, &all, 0, buffer->data);
    free(all.to);
    return status;
}

cleave_status npy_write_all(const npy_output *out, const cleave_buffer *buffer) {
    CLEAVE_TRY(cleave_file_write(out->file, out->header, (size_t)out->header_size));
    return write_elements(out->file, buffer);
}

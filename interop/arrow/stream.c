/* A stream exports all its chunks at once, so that they show one point in program order. */
#include "core/device_range.h"
#include "core/view.h"
#include "interop/arrow/export.h"

#include <errno.h>

typedef struct chunk_stream {
    arrow_layout layout;
    VECTOR(struct ArrowDeviceArray) chunks;
    int64_t taken;
    const char *error;
} chunk_stream;

static int get_schema(struct ArrowDeviceArrayStream *stream, struct ArrowSchema *schema) {
    chunk_stream *self = stream->private_data;
    bool built = arrow_layout_schema(&self->layout, schema) == CLEAVE_OK;
    self->error = built ? NULL : "out of host memory";
    return built ? 0 : ENOMEM;
}

static int get_next(struct ArrowDeviceArrayStream *stream, struct ArrowDeviceArray *chunk) {
    chunk_stream *self = stream->private_data;
    *chunk = self->taken < self->chunks.count ? self->chunks.items[self->taken++]
                                              : (struct ArrowDeviceArray){0};
    return 0;
}

static const char *get_last_error(struct ArrowDeviceArrayStream *stream) {
    return ((const chunk_stream *)stream->private_data)->error;
}

static void free_chunks(chunk_stream *self) {
    for (int64_t i = self->taken; i < self->chunks.count; i++)
        self->chunks.items[i].array.release(&self->chunks.items[i].array);
    VECTOR_FREE(&self->chunks);
    arrow_layout_free(&self->layout);
    free(self);
}

static void release_stream(struct ArrowDeviceArrayStream *stream) {
    free_chunks(stream->private_data);
    stream->release = NULL;
}

/* A stream has one device type. If any chunk is at home on a GPU, the homeless ones and those at
 * home elsewhere go to that GPU. */
static int fallback_device(const outgoing *out, cleave_view heads) {
    for (cleave_part part = {0}; !out->is_device_given && cleave_next_part(heads, &part);)
        if (range_has(runtime_scope(out->runtime), part.device) &&
            device_is_gpu(&out->runtime->machine.devices[part.device]))
            return part.device;
    return out->device;
}

static cleave_status export_chunks(chunk_stream *self, arrow_visit *v,
                                   const cleave_export_options *options, bool *on_gpu) {
    outgoing out;
    CLEAVE_TRY(outgoing_begin(&out, &self->layout.first, options));
    int fallback = out.device = fallback_device(&out, v->heads);
    *on_gpu = outgoing_is_on_gpu(&out);
    for (cleave_part part = {0}; section_next_part(&v->section, &part);) {
        out.device = out.is_device_given || part.device < 0 ? fallback : part.device;
        if (outgoing_is_on_gpu(&out) != *on_gpu)
            out.device = fallback;
        CLEAVE_TRY(VECTOR_RESERVE(&self->chunks, 1));
        CLEAVE_TRY(
            outgoing_end(&out, arrow_export_rows(&self->layout, &out, part.begin[0], part.end[0],
                                                 &self->chunks.items[self->chunks.count])));
        self->chunks.count++;
    }
    return CLEAVE_OK;
}

cleave_status cleave_arrow_export_stream(const cleave_column *columns, int count,
                                         const cleave_export_options *options,
                                         struct ArrowDeviceArrayStream *stream) {
    if (!stream)
        return FAIL(CLEAVE_ERR_INVALID, "exporting a stream needs one to fill");
    chunk_stream *self = calloc(1, sizeof *self);
    if (!self)
        return out_of_memory();
    bool on_gpu = false;
    cleave_status status = arrow_layout_init(&self->layout, columns, count);
    arrow_visit v;
    if (status == CLEAVE_OK)
        status = arrow_visit_begin(&v, &self->layout, options, NULL);
    if (status == CLEAVE_OK)
        status = arrow_visit_end(&v, export_chunks(self, &v, options, &on_gpu));
    if (status != CLEAVE_OK) {
        free_chunks(self);
        return status;
    }
    *stream = (struct ArrowDeviceArrayStream){.device_type =
                                                  on_gpu ? ARROW_DEVICE_CUDA : ARROW_DEVICE_CPU,
                                              .get_schema = get_schema,
                                              .get_next = get_next,
                                              .get_last_error = get_last_error,
                                              .release = release_stream,
                                              .private_data = self};
    return CLEAVE_OK;
}

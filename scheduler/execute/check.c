/* Check mode: calls a kernel on guarded copies of its arguments. */
#include "scheduler/execute/check.h"

#include "scheduler/graph/array.h"

#include <inttypes.h>

#define SMALLEST_GUARD 4096
#define LARGEST_GUARD (4 * MIB)

/* Whatever a kernel should not touch holds this word, with the argument's number in its low byte.
 * It is a NaN as float32 and float64, and arithmetic keeps a NaN's bits. So a stray read that
 * reaches an output says where it came from. */
#define MARK 0x7FF7A500u
#define MARK_BYTES ((int64_t)sizeof(uint32_t))
#define MARKED_ARGUMENTS 256

/* A copy of one argument with the same strides, between two guards. */
typedef struct shadow {
    unsigned char *memory; /* NULL without bytes, or if it shares an earlier argument's */
    int64_t size;
    bool is_read, is_written, is_scratch;
} shadow;

static const char *array_name(const task *t, int index) {
    return array_of_store(t->needs[index].store)->name;
}

cleave_status check_inputs_are_written(const task *t) {
    for (int i = 0; i < t->arg_count; i++) {
        const need *n = &t->needs[i];
        if (n->reads && n->slice->exact &&
            !store_is_valid_on(n->store, n->slice->region, n->device))
            return FAIL(CLEAVE_ERR_TASK,
                        "argument %d reads %s of array '%s', not all of which has been written", i,
                        region_format(n->slice->region).text, array_name(t, i));
    }
    return CLEAVE_OK;
}

static unsigned char mark_at(int index, const unsigned char *address) {
    uint32_t word = MARK | (uint32_t)(index % MARKED_ARGUMENTS);
    return ((const unsigned char *)&word)[(uintptr_t)address % sizeof word];
}

static void mark(int index, unsigned char *bytes, int64_t size) {
    for (int64_t at = 0; at < size; at++)
        bytes[at] = mark_at(index, bytes + at);
}

static int64_t marked_prefix(int index, const unsigned char *bytes, int64_t size) {
    int64_t at = 0;
    while (at < size && bytes[at] == mark_at(index, bytes + at))
        at++;
    return at;
}

static void copy_elements(const cleave_buffer *to, const cleave_buffer *from) {
    for (int64_t i = 0; i < to->count; i++)
        memcpy(cleave_element(to, i), cleave_element(from, i), (size_t)to->item_size);
}

/* Moves `buffer` into a new shadow. A guard covers a step past either end along any axis. */
static cleave_status shadow_open(shadow *s, int index, cleave_buffer *buffer) {
    int64_t below = 0, above = buffer->item_size, guard = SMALLEST_GUARD;
    for (int d = 0; d < buffer->ndim; d++) {
        int64_t stride = abs64(buffer->strides[d]);
        if (buffer->strides[d] < 0)
            below += stride * (buffer->shape[d] - 1);
        else
            above += stride * (buffer->shape[d] - 1);
        guard = max64(guard, min64(2 * stride, LARGEST_GUARD));
    }
    int64_t first = round_up(guard + below, 64) + (int64_t)((uintptr_t)buffer->data % 64);
    s->size = round_up(first + above + guard, 64);
    s->memory = aligned_alloc(64, (size_t)s->size);
    if (!s->memory)
        return out_of_memory();
    mark(index, s->memory, s->size);
    cleave_buffer real = *buffer;
    buffer->data = s->memory + first;
    if (s->is_read)
        copy_elements(buffer, &real);
    return CLEAVE_OK;
}

static int first_with_same_view(const task *t, int index) {
    int first = t->needs[index].is_repeat ? 0 : index;
    while (t->needs[first].slice != t->needs[index].slice ||
           t->needs[first].instance != t->needs[index].instance)
        first++;
    return first;
}

static cleave_status open_shadows(const task *t, shadow *shadows, cleave_buffer *buffers) {
    for (int i = 0; i < t->arg_count; i++) {
        shadow *s = &shadows[first_with_same_view(t, i)];
        s->is_read |= t->args[i].is_declared_read;
        s->is_written |= t->needs[i].writes;
        s->is_scratch |= t->args[i].is_scratch;
    }
    for (int i = 0; i < t->arg_count; i++) {
        int first = first_with_same_view(t, i);
        if (first < i)
            buffers[i].data = buffers[first].data;
        else if (buffers[i].data)
            CLEAVE_TRY(shadow_open(&shadows[i], i, &buffers[i]));
    }
    return CLEAVE_OK;
}

static cleave_status blame(const task *t, int index, const char *mistake, int64_t element) {
    return FAIL(CLEAVE_ERR_TASK, "argument %d (array '%s'): the kernel %s, at element %" PRId64,
                index, array_name(t, index), mistake, element);
}

static cleave_status check_input(const task *t, int index, const cleave_buffer *copy,
                                 const cleave_buffer *real) {
    for (int64_t i = 0; i < copy->count; i++)
        if (memcmp(cleave_element(copy, i), cleave_element(real, i), (size_t)copy->item_size) != 0)
            return blame(t, index, "wrote to an input", i);
    return CLEAVE_OK;
}

/* A narrow element may equal the mark by chance, so it takes a whole word of them in a row. */
static cleave_status check_all_written(const task *t, int index, const cleave_buffer *copy) {
    for (int64_t i = 0, run = 0, size = copy->item_size; i < copy->count; i++) {
        run = marked_prefix(index, cleave_element(copy, i), size) == size ? run + 1 : 0;
        if (run * size >= MARK_BYTES)
            return blame(t, index, "left output unwritten", i - run + 1);
    }
    return CLEAVE_OK;
}

static cleave_status check_for_stray_reads(const task *t, int index, const cleave_buffer *copy) {
    cleave_kind kind = cleave_dtype_kind(copy->dtype);
    for (int64_t i = 0;
         i < copy->count && copy->item_size >= MARK_BYTES && kind != CLEAVE_KIND_RECORD; i++) {
        uint32_t word;
        memcpy(&word, cleave_element(copy, i), sizeof word);
        int source = (int)(word % MARKED_ARGUMENTS);
        if (word - (uint32_t)source == MARK && source < t->arg_count)
            return FAIL(CLEAVE_ERR_TASK,
                        "argument %d (array '%s'): the kernel read outside the view, or an output "
                        "before writing it; that reached element %" PRId64 " of argument %d",
                        source, array_name(t, source), i, index);
    }
    return CLEAVE_OK;
}

/* Marks the view's own elements, after which the whole shadow must be marked. */
static cleave_status check_guards(const task *t, int index, const shadow *s,
                                  const cleave_buffer *copy) {
    for (int64_t i = 0; i < copy->count; i++)
        mark(index, cleave_element(copy, i), copy->item_size);
    int64_t intact = marked_prefix(index, s->memory, s->size);
    if (intact == s->size)
        return CLEAVE_OK;
    /* The first bytes of a stray element may equal the mark, so name where the element starts. */
    int64_t offset = s->memory + intact - (unsigned char *)copy->data;
    offset -= (offset % copy->item_size + copy->item_size) % copy->item_size;
    return FAIL(CLEAVE_ERR_TASK,
                "argument %d (array '%s'): the kernel wrote outside the view, %" PRId64
                " bytes from its first element",
                index, array_name(t, index), offset);
}

static cleave_status close_shadow(const task *t, int index, const shadow *s,
                                  const cleave_buffer *copy, const cleave_buffer *real) {
    if (!s->is_written) {
        CLEAVE_TRY(check_input(t, index, copy, real));
    } else if (!s->is_scratch) {
        if (!s->is_read)
            CLEAVE_TRY(check_all_written(t, index, copy));
        CLEAVE_TRY(check_for_stray_reads(t, index, copy));
        copy_elements(real, copy);
    }
    return check_guards(t, index, s, copy);
}

static cleave_status call_on_shadows(const task *t, const cleave_call *call, shadow *shadows,
                                     cleave_buffer *buffers) {
    memcpy(buffers, call->args, (size_t)t->arg_count * sizeof *buffers);
    CLEAVE_TRY(open_shadows(t, shadows, buffers));
    cleave_call guarded = *call;
    guarded.args = buffers;
    CLEAVE_TRY(t->kernel.cpu(&guarded));
    for (int i = 0; i < t->arg_count; i++)
        if (shadows[i].memory)
            CLEAVE_TRY(close_shadow(t, i, &shadows[i], &buffers[i], &call->args[i]));
    return CLEAVE_OK;
}

cleave_status check_call(const task *t, const cleave_call *call) {
    shadow *shadows = calloc((size_t)t->arg_count + 1, sizeof *shadows);
    cleave_buffer *buffers = calloc((size_t)t->arg_count + 1, sizeof *buffers);
    cleave_status status =
        shadows && buffers ? call_on_shadows(t, call, shadows, buffers) : out_of_memory();
    for (int i = 0; shadows && i < t->arg_count; i++)
        free(shadows[i].memory);
    free(shadows);
    free(buffers);
    return status;
}

/* Plans the specialised kernel, writes its source and launches it. */
#include "ops/reduce/specialised.h"

#include "core/error.h"
#include "core/shape.h"
#include "device/jit.h"
#include "ops/elementwise/program_gpu.h"
#include "ops/reduce/specialised_layout.h"
#include "ops/reduce/squares.h"
#include "scheduler/graph/runtime.h"

#include <inttypes.h>
#include <stdlib.h>

/* What a thread loads at once covers the latency of memory, and still fits its registers. */
#define BATCH_BYTES 128
#define LONGEST_BATCH 8

/* A thread has at least so many terms if its slot does, and at most so many lanes. */
#define THREAD_TERMS 8

/* A kernel is compiled for the length of slots up to this. */
#define LONGEST_SHORT_SLOT 128

/* Memory delivers this much at once, so a warp should ask for no shorter runs. */
#define BURST_BYTES 64
#define MOST_TILE_BYTES (40 * KIB)

/* The build generates it. */
extern const jit_header embedded_headers[];

typedef struct plain_axis {
    int64_t count, strides[INDEX_STRIDE + 1];
    int64_t distance; /* in the leader's memory */
    bool is_of_blocks;
} plain_axis;

/* Innermost first, merged where they continue one another. */
typedef struct axis_list {
    int depth;
    plain_axis axis[CLEAVE_MAX_DIMS + 1];
} axis_list;

static void append_outer(axis_list *axes, const plain_axis *outer) {
    if (outer->count == 1)
        return;
    plain_axis *inner = &axes->axis[axes->depth - (axes->depth > 0)];
    bool continues = axes->depth > 0 && !inner->is_of_blocks && !outer->is_of_blocks;
    for (int k = 0; continues && k <= INDEX_STRIDE; k++)
        continues = outer->strides[k] == inner->count * inner->strides[k];
    if (continues)
        inner->count *= outer->count;
    else
        axes->axis[axes->depth++] = *outer;
}

static void insert_by_distance(axis_list *axes, const plain_axis *axis) {
    int at = axes->depth++;
    for (; at > 0 && axes->axis[at - 1].distance > axis->distance; at--)
        axes->axis[at] = axes->axis[at - 1];
    axes->axis[at] = *axis;
}

static void find_axes(const term_task *params, const cleave_buffer *operands, axis_list *slots,
                      axis_list *along) {
    const reduce_step *step = &params->step;
    const cleave_buffer *leader = &operands[params->leader];
    const bool whole = step->axis == CLEAVE_ALL_AXES;
    int64_t index_strides[CLEAVE_MAX_DIMS];
    memcpy(index_strides, step->index_strides, sizeof index_strides);
    if (whole)
        shape_dense_strides(leader->ndim, leader->shape, 1, index_strides);
    plain_axis blocks = {ceil_div(step->length, step->block),
                         {operands->strides[whole ? 0 : step->axis]},
                         .is_of_blocks = true};
    axis_list sorted = {0};
    for (int d = leader->ndim - 1; d >= 0; d--) {
        plain_axis axis = {leader->shape[d], .distance = abs64(leader->strides[d])};
        for (int k = step_runs_along(step, d); k <= params->input_count; k++)
            axis.strides[k] = operands[k].strides[d];
        axis.strides[INDEX_STRIDE] = gives_index(step->op) ? index_strides[d] : 0;
        if (d == step->axis)
            blocks.distance = axis.distance * step_block_extent(step, leader->shape, d);
        if (step_runs_along(step, d))
            append_outer(along, &axis);
        else
            insert_by_distance(&sorted, &axis);
    }
    insert_by_distance(&sorted, &blocks);
    for (int a = 0; a < sorted.depth; a++)
        append_outer(slots, &sorted.axis[a]);
}

static int power_of_two_to(int64_t most) {
    int power = 1;
    while (power <= most / 2)
        power *= 2;
    return power;
}

/* Whether the next slot lies closer than the next step along one of a sequence's axes. */
static bool slots_interleave(const axis_list *slots, const axis_list *along, int axis) {
    return slots->depth > 0 && along->depth > axis && !slots->axis[0].is_of_blocks &&
           slots->axis[0].distance < along->axis[axis].distance;
}

static void choose_threads(slot_form *form, const axis_list *slots, const axis_list *along,
                           int64_t longest) {
    const int lanes = power_of_two_to(2 * min64(longest, LANES) - 1);
    form->length = longest <= LONGEST_SHORT_SLOT && form->block_axis < 0 ? (int)longest : 0;
    form->width = slots_interleave(slots, along, 0) ? (int)min64(slots->axis[0].count, LANES) : 1;
    int64_t most = min64(LANES, MOST_SLOT_THREADS / form->width);
    /* Where a block's rows are short, a warp reads the same row of several slots. */
    if (form->width == 1 && slots_interleave(slots, along, 1))
        most = min64(most, max64(along->axis[0].count, LANES / THREAD_TERMS));
    form->threads = power_of_two_to(min64(max64(longest, lanes) / THREAD_TERMS, most));
    form->lanes = lanes / form->threads;
    form->groups = MOST_SLOT_THREADS / (form->width * form->threads);
}

/* The padding keeps the slots of a warp in different banks. */
static void choose_tile(slot_form *form, int64_t item_size) {
    const int pitch = form->length + form->threads;
    if (form->width == 1 && form->length * item_size > BURST_BYTES / 2 &&
        form->threads * item_size < BURST_BYTES &&
        number_size(form->source_type) * form->groups * pitch <= MOST_TILE_BYTES)
        form->pitch = pitch;
}

static void describe_inputs(slot_form *form, const cleave_buffer *operands,
                            const axis_list *along) {
    int64_t bytes = 0;
    form->sizes[0] = (int)number_size(form->source_type);
    for (int k = 1; k <= form->input_count; k++) {
        form->sizes[k] = (int)operands[k].item_size;
        int64_t bits = (int64_t)(uintptr_t)operands[k].data | operands[k].item_size;
        for (int d = 0; d < operands[k].ndim; d++)
            bits |= operands[k].shape[d] > 1 ? operands[k].strides[d] : 0;
        form->alignments[k] = 1 << lowest_bit((uint64_t)bits);
        bool moves = false;
        for (int a = 0; a < along->depth; a++)
            moves |= along->axis[a].strides[k] != 0;
        form->fixed |= (unsigned)!moves << k;
        form->dense |= (unsigned)(moves && along->axis[0].strides[k] == form->sizes[k]) << k;
        bytes += moves ? max64(form->sizes[k], sizeof(uint32_t)) : 0;
    }
    form->batch = power_of_two_to(min64(BATCH_BYTES / max64(bytes, 1), LONGEST_BATCH));
}

static void write_axes(walked_axis *to, const axis_list *axes) {
    for (int a = 0; a < axes->depth; a++) {
        const plain_axis *axis = &axes->axis[a];
        to[a].count = divider_of((uint32_t)axis->count);
        for (int k = 0; k <= INDEX_STRIDE; k++)
            to[a].carries[k] =
                axis->strides[k] - (a > 0 ? axis[-1].count * axis[-1].strides[k] : 0);
    }
}

/* False if the axes are too many. */
static bool plan(const term_task *params, const cleave_buffer *operands, slot_form *form,
                 slot_layout *layout) {
    const reduce_step *step = &params->step;
    axis_list slots = {0}, along = {0};
    find_axes(params, operands, &slots, &along);
    if (slots.depth + along.depth > MOST_WALKED_AXES)
        return false;
    *form = (slot_form){step->op,
                        params->source_type,
                        step->in_type,
                        step->result_type,
                        .rule = step_gpu_rule(step),
                        .is_last = step->is_last,
                        .centres = params->centres,
                        .slot_depth = slots.depth,
                        .along_depth = along.depth,
                        .block_axis = -1,
                        .input_count = params->input_count};
    step_order_keys(step, &form->key_type, &form->flip);
    for (int a = 0; a < slots.depth; a++)
        form->block_axis = slots.axis[a].is_of_blocks ? a : form->block_axis;
    choose_threads(form, &slots, &along, min64(step->block, step->length));
    choose_tile(form, operands[params->leader].item_size);
    describe_inputs(form, operands, &along);

    *layout = (slot_layout){.total = step->total,
                            .correction = step->correction,
                            .slots = (uint32_t)operands->count,
                            .skip = (uint32_t)step->skip,
                            .length = (uint32_t)step->length,
                            .block = (uint32_t)step->block};
    for (int k = 0; k <= params->input_count; k++)
        layout->origins[k] = (int64_t)(uintptr_t)operands[k].data;
    layout->origins[INDEX_STRIDE] = step->first_index - step->skip;
    write_axes(layout->axes, &slots);
    write_axes(layout->axes + slots.depth, &along);
    return true;
}

static void write_list(FILE *source, const int *numbers, int last) {
    fputs("{", source);
    for (int k = 0; k <= last; k++)
        fprintf(source, "%d,", numbers[k]);
    fputs("},", source);
}

static void write_form(FILE *source, const slot_form *f) {
    fprintf(source,
            "constexpr slot_form form = {cleave_reduction(%d), number_type(%d), number_type(%d),\n"
            "    number_type(%d), number_type(%d), int64_t(%" PRIu64 "ull), gpu_rule(%d), %d, %d,\n"
            "    %d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %u, %u, ",
            f->op, f->source_type, f->in_type, f->result_type, f->key_type, (uint64_t)f->flip,
            f->rule, f->is_last, f->centres, f->slot_depth, f->along_depth, f->block_axis,
            f->threads, f->lanes, f->width, f->groups, f->batch, f->length, f->pitch,
            f->input_count, f->fixed, f->dense);
    write_list(source, f->sizes, f->input_count);
    write_list(source, f->alignments, f->input_count);
    fputs("};\n", source);
}

/* Without a program, the function copies its input. */
static void write_function(FILE *source, const char *name, const program *p) {
    fprintf(source, "ELEMENT_FUNCTION void %s(const any_element *words, any_element *elements) {\n",
            name);
    if (p)
        program_write_statements(source, p, "words");
    else
        fputs("    elements[0] = elements[1];\n", source);
    fputs("}\n", source);
}

/* The caller frees the text. */
static cleave_status write_source(const term_task *params, const slot_form *form, char **text) {
    program deviations;
    if (params->centres)
        CLEAVE_TRY(program_of_deviations(&deviations, params->source_type));
    size_t size;
    FILE *source = open_memstream(text, &size);
    if (!source)
        return out_of_memory();
    fprintf(source,
            "#include \"ops/elementwise/element.h\"\n"
            "#include \"ops/reduce/specialised_layout.h\"\n"
            "struct program_words { any_element at[%d]; };\n",
            params->has_program ? params->program.length : 1);
    write_function(source, "compute_term", params->has_program ? &params->program : NULL);
    write_function(source, "compute_deviation", params->centres ? &deviations : NULL);
    write_form(source, form);
    fputs("#include \"ops/reduce/specialised.cuh\"\n", source);
    bool is_whole = !ferror(source);
    if (fclose(source) == 0 && is_whole)
        return CLEAVE_OK;
    free(*text);
    return out_of_memory();
}

cleave_status reduce_specialised(const cleave_call *call, const term_task *params,
                                 const cleave_buffer *operands, bool *is_launched) {
    const device *gpu = &call->runtime->machine.devices[call->device];
    const int64_t count = operands[params->leader].count;
    slot_form form;
    slot_layout layout;
    *is_launched = false;
    if (!jit_is_wanted(gpu, count) || count > INT32_MAX || !plan(params, operands, &form, &layout))
        return CLEAVE_OK;
    char *text;
    CLEAVE_TRY(write_source(params, &form, &text));
    const jit_kernel *kernel;
    cleave_status status =
        jit_find(gpu, &(jit_source){text, "reduce_slots", embedded_headers}, &kernel);
    free(text);
    if (status != CLEAVE_OK || !kernel)
        return status;
    *is_launched = true;
    const program_word unused = {0};
    const int64_t slots = (int64_t)form.width * form.groups;
    return jit_launch(
        gpu, kernel, (jit_grid){ceil_div(layout.slots, slots), slots * form.threads}, call->stream,
        (void *[]){&layout, (void *)(params->has_program ? params->program.words : &unused)});
}

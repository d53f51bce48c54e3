/* Turns a survey into the tasks of a segmented reduction. */
#include "ops/scan/pieces.h"

#include "ops/scan/chain.h"
#include "ops/scan/survey.h"

#include <inttypes.h>

static const cleave_kernel segments_kernel =
    CLEAVE_KERNEL(.name = "segments", .cpu = segments_cpu, .cuda = IF_CUDA(segments_cuda));

static cleave_status submit_box(const operation *op, const scan_step *step, cleave_view in,
                                cleave_view out, cleave_view offsets, int home, int64_t most) {
    int axis = 0;
    while (axis < in.ndim && (axis == step->axis || in.shape[axis] == 1))
        axis++;
    if (axis == in.ndim || cleave_count(in) <= most)
        axis = cleave_count(out) > most && out.shape[step->axis] > 1 ? step->axis : -1;
    if (axis < 0)
        return scan_submit(
            op, &segments_kernel, *step,
            &(scan_arguments){
                {cleave_in(in), cleave_out(out), [SCAN_OFFSETS] = cleave_in(offsets)}},
            home);
    for (int i = 0; i < 2; i++) {
        int64_t begin = even_cut(out.shape[axis], 2, i), end = even_cut(out.shape[axis], 2, i + 1);
        bool cuts_segments = axis == step->axis;
        CLEAVE_TRY(submit_box(op, step, cuts_segments ? in : cleave_range(in, axis, begin, end),
                              cleave_range(out, axis, begin, end),
                              cuts_segments ? cleave_rows(offsets, begin, end + 1) : offsets, home,
                              most));
    }
    return CLEAVE_OK;
}

/* Segments [first, stop), which lie within positions [begin, end) of one piece. */
static cleave_status submit_inner(const operation *op, const segmentation *s, int64_t first,
                                  int64_t stop, int64_t begin, int64_t end) {
    scan_step step = s->step;
    step.output = GIVES_SEGMENTS;
    step.position = begin;
    cleave_view in = cleave_range(s->in, step.axis, begin, end);
    cleave_view out = cleave_range(s->out, step.axis, first, stop);
    cleave_view leader = begin < end ? in : out;
    for (cleave_part part = {0}; scan_next_bundle(op, leader, step.axis, &part);)
        CLEAVE_TRY(submit_box(op, &step, bundle_of(in, &part, step.axis),
                              bundle_of(out, &part, step.axis),
                              cleave_rows(s->offsets, first, stop + 1), part.device,
                              max64(scan_task_elements(op, &step, &s->in, part.device),
                                    scan_task_elements(op, &step, &s->out, part.device))));
    return CLEAVE_OK;
}

/* The segment that ends at a place. */
static cleave_status submit_crossing(const operation *op, const segmentation *s, offset_place end) {
    scan_step step = s->step;
    step.output = GIVES_LAST;
    step.position = end.before;
    return chains_submit(op, &step, cleave_range(s->in, step.axis, end.before, end.value),
                         cleave_range(s->out, step.axis, end.position - 1, end.position));
}

/* From the first tile that has it. */
static offset_place find_place(const cleave_buffer *table, int64_t which) {
    for (int64_t tile = 0; tile < table->shape[0]; tile++) {
        const offset_place *row = (const offset_place *)&CLEAVE_AT2(int64_t, *table, tile, 0);
        if (row[which].position != NO_PLACE)
            return row[which];
    }
    return (offset_place){NO_PLACE};
}

/* Submits the segments that cross a cut, or all the others. */
static cleave_status submit_pieces(const operation *op, const segmentation *s,
                                   const cleave_buffer *table, bool wants_crossing) {
    const int64_t count = s->offsets.shape[0] - 1, length = s->in.shape[s->step.axis];
    for (int64_t i = 0, first = 0, begin = 0; first < count; i++) {
        int64_t cut = i < s->cut_count ? s->cuts[i] : length;
        offset_place next =
            i < s->cut_count ? find_place(table, PLACE_OF_FIRST_CUT + i) : (offset_place){NO_PLACE};
        if (next.position == NO_PLACE)
            next = (offset_place){count, cut, cut};
        bool crosses = next.position > first && next.value > cut;
        if (!wants_crossing && next.position - crosses > first)
            CLEAVE_TRY(submit_inner(op, s, first, next.position - crosses, begin,
                                    crosses ? next.before : cut));
        if (wants_crossing && crosses)
            CLEAVE_TRY(submit_crossing(op, s, next));
        first = next.position;
        begin = next.value;
    }
    return CLEAVE_OK;
}

static cleave_status report_fault(const segmentation *s, offset_place fault) {
    const int64_t length = s->in.shape[s->step.axis];
    const bool is_negative = fault.value < 0 && s->step.offset_type != NUMBER_UINT64;
    if (fault.value >= 0 && fault.value <= length)
        return FAIL(CLEAVE_ERR_INDEX,
                    "offset %" PRId64 " at position %" PRId64 " is less than the %" PRId64
                    " before it",
                    fault.value, fault.position, fault.before);
    return FAIL(CLEAVE_ERR_INDEX,
                "offset %s%" PRIu64 " at position %" PRId64
                " is out of range for an axis of length %" PRId64,
                is_negative ? "-" : "",
                is_negative ? -(uint64_t)fault.value : (uint64_t)fault.value, fault.position,
                length);
}

cleave_status plan_segments(const cleave_call *call) {
    const segmentation *s = call->params;
    offset_place fault = find_place(&call->args[0], PLACE_OF_FAULT);
    if (fault.position != NO_PLACE)
        return report_fault(s, fault);
    if (cleave_count(s->out) == 0)
        return CLEAVE_OK;
    operation op;
    CLEAVE_TRY(operation_begin(&op, &s->in, 1, &CLEAVE_OPTIONS(.group = s->group)));
    /* The large tasks go first, or each would be issued behind a wait for the device before. */
    cleave_status status = submit_pieces(&op, s, &call->args[0], false);
    if (status == CLEAVE_OK)
        status = submit_pieces(&op, s, &call->args[0], true);
    return operation_end(&op, status);
}

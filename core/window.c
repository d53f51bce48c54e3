/* The arithmetic of windows. */
#include "core/window.h"

#include "core/base.h"
#include "core/view.h"

static int64_t offset_at(const ragged_edges *edges, int64_t row) {
    int64_t low = 0, high = edges->count - 1;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (edges->rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return edges->offsets[low];
}

void window_of(const window_rule *rule, const cleave_view *view, const cleave_view *leader,
               const box *part, box *window) {
    for (int d = 0; d < view->ndim; d++) {
        const axis_cut *axis = &rule->axes[d];
        const int64_t finer = max64(axis->finer, 1), coarser = max64(axis->coarser, 1);
        int64_t length = view->shape[d], begin = 0, end = length;
        if (d == 0 && rule->kind == CUT_RAGGED) {
            begin = offset_at(&rule->edges, part->begin[0]);
            end = offset_at(&rule->edges, part->end[0]);
        } else if (rule->kind != CUT_WHOLE && d < leader->ndim &&
                   part->end[d] - part->begin[d] < leader->shape[d]) {
            begin = part->begin[d] * finer / coarser;
            if (part->end[d] < leader->shape[d])
                end = min64(ceil_div(part->end[d] * finer, coarser), length) +
                      (d == 0 && rule->kind == CUT_OFFSETS);
        }
        bool is_clipped = axis->boundary == CLEAVE_CLIPPED;
        window->begin[d] = begin - (is_clipped ? min64(axis->before, begin) : axis->before);
        window->end[d] = end + (is_clipped ? min64(axis->after, length - end) : axis->after);
    }
}

/* The position of the leader that goes with one of the view, which is held to the view first. */
static int64_t leaders_position(const axis_cut *axis, int64_t position, int64_t length,
                                int64_t leaders_length) {
    int64_t scaled = min64(max64(position, 0), length) / max64(axis->finer, 1);
    int64_t coarser = max64(axis->coarser, 1);
    return scaled > leaders_length / coarser ? leaders_length : scaled * coarser;
}

void window_sources(const window_rule *rule, const cleave_view *view, const cleave_view *leader,
                    const box *cells, box *sources) {
    for (int d = 0; d < leader->ndim; d++) {
        const axis_cut *axis = &rule->axes[d];
        const int64_t length = leader->shape[d];
        sources->begin[d] = 0;
        sources->end[d] = length;
        if (d >= view->ndim || rule->kind == CUT_WHOLE || (d == 0 && rule->kind == CUT_RAGGED))
            continue;
        int64_t first = cells->begin[d] - axis->after - (d == 0 && rule->kind == CUT_OFFSETS);
        int64_t beyond = cells->end[d] + axis->before;
        sources->begin[d] =
            min64(leaders_position(axis, first, view->shape[d], length), length - 1);
        if (beyond < view->shape[d]) {
            beyond = leaders_position(axis, beyond, view->shape[d], length) + (axis->finer > 1);
            sources->end[d] = min64(max64(beyond, sources->begin[d] + 1), length);
        }
    }
}

cleave_view view_of_box(const cleave_view *view, const box *b) {
    cleave_view result = *view;
    for (int d = 0; d < view->ndim; d++)
        view_narrow(&result, d, b->begin[d], b->end[d]);
    return result;
}

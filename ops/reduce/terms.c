/* Boxes of terms. */
#include "ops/reduce/terms.h"

#include "core/view.h"

void terms_of_view(terms *t, cleave_view view) {
    t->program = NULL;
    t->centres = false;
    t->count = 1;
    t->leader = 0;
    t->views[0] = view;
}

void terms_copy(terms *to, const terms *from) {
    memcpy(to, from, offsetof(terms, views) + (size_t)from->count * sizeof *from->views);
}

void terms_narrow(terms *t, int axis, int64_t begin, int64_t end) {
    for (int k = 0; k < t->count; k++)
        view_narrow(&t->views[k], axis, begin, end);
}

void terms_narrow_from(terms *t, unsigned axes, int64_t position, const cleave_view *like) {
    const cleave_view *all = leader_of(t);
    for (int d = all->ndim - 1, own = like->ndim - 1; d >= 0; d--, own--) {
        if (!(axes >> d & 1))
            continue;
        int64_t begin = position % all->shape[d];
        position /= all->shape[d];
        terms_narrow(t, d, begin, begin + (own < 0 ? 1 : like->shape[own]));
    }
}

cleave_view without_axes(cleave_view view, unsigned axes) {
    for (int d = view.ndim - 1; d >= 0; d--)
        view = axes >> d & 1 ? cleave_at(view, d, 0) : view;
    return view;
}

cleave_view with_axes(cleave_view view, unsigned axes) {
    for (; axes != 0; axes &= axes - 1)
        view = cleave_new_axis(view, lowest_bit(axes));
    return view;
}

int64_t terms_item_bytes(const terms *t) {
    int64_t bytes = 0;
    for (int k = 0; k < t->count; k++) {
        const cleave_view *view = &t->views[k];
        int64_t size = cleave_dtype_size(view->dtype);
        for (int d = 0; k != t->leader && d < view->ndim; d++)
            size = view->strides[d] == 0 ? ceil_div(size, view->shape[d]) : size;
        bytes += size;
    }
    return bytes;
}

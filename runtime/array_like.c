/* Creating an array that is split like a view. */
#include "core/view.h"
#include "scheduler/graph/array.h"

/* The layout that gave a whole array its partition, unless that was a list of shares. */
static cleave_layout regular_layout(const store *s) {
    const partition *p = &s->partition;
    cleave_layout layout = {.replicated = p->split_count == 0};
    for (int i = 0; i < p->device_count; i++)
        layout.devices |= CLEAVE_ON(p->devices[i]);
    if (p->split_count == 0 || s->geometry.ndim == 0)
        return layout;
    layout.axis = geometry_axis(&s->geometry, p->split[0].axis);
    if (p->split_count == 2) {
        layout.tile[0] = p->split[0].block;
        layout.tile[1] = p->split[1].block;
    } else if (p->split[0].block) {
        layout.block = p->split[0].block;
    } else {
        layout.parts = p->split[0].parts;
    }
    return layout;
}

/* Follows the first axis that partitions cut, and lists the homes along it. */
static cleave_status create_with_shares(const cleave_view *like, cleave_array_spec *spec,
                                        cleave_view *array) {
    VECTOR(cleave_share) shares = {0};
    cleave_part part = {0};
    cleave_status status = CLEAVE_OK;
    spec->layout = (cleave_layout){.devices = cleave_home(*like)};
    if (like->ndim > 0 && cleave_next_part(*like, &part)) {
        int axis = 0;
        while (axis < like->ndim - 1 && part.end[axis] == like->shape[axis])
            axis++;
        cleave_view line = *like;
        for (int d = 0; d < like->ndim; d++)
            line.shape[d] = d == axis ? like->shape[d] : 1;
        for (part.number = 0; status == CLEAVE_OK && cleave_next_part(line, &part);)
            status = VECTOR_PUSH(
                &shares, ((cleave_share){part.device, part.end[axis] - part.begin[axis], NULL}));
        spec->layout = (cleave_layout){.axis = axis, .parts = shares.count, .shares = shares.items};
    }
    if (status == CLEAVE_OK)
        status = cleave_array_create(array_of(like)->runtime, spec, array);
    VECTOR_FREE(&shares);
    return status;
}

cleave_status cleave_array_create_like(cleave_view like, const cleave_dtype *dtype,
                                       cleave_view *array) {
    CLEAVE_TRY(view_check(&like));
    const store *s = &array_of(&like)->store;
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = dtype ? dtype : like.dtype, .ndim = like.ndim);
    memcpy(spec.shape, like.shape, sizeof spec.shape);
    cleave_view whole = array_whole_view(array_of(&like));
    bool is_whole = view_equal(&like, &whole);
    if (s->partition.split_count == 0 || (is_whole && !s->partition.homes)) {
        spec.layout = regular_layout(s);
        return cleave_array_create(array_of(&like)->runtime, &spec, array);
    }
    return create_with_shares(&like, &spec, array);
}

/* Launches whose arguments wrap round, have ghost cells or a ratio, or are ragged. */
#include "ops/base/operation.h"
#include "tests/model/model.h"
#include "tests/support/kernels.h"

#include <stdlib.h>
#include <string.h>

/* The cells [begin, end) of a view in the serial run, in C order, for the caller to free. */
static cleave_buffer load_window(model *m, cleave_view view, const cleave_cut *cut,
                                 const int64_t *begin, const int64_t *end) {
    cleave_buffer from = model_buffer(m, view), window = from;
    window.contiguous = true;
    window.count = 1;
    for (int d = 0; d < view.ndim; d++)
        window.count *= end[d] - begin[d];
    window.data = malloc((size_t)(window.count * window.item_size) + 1);
    for (int64_t i = 0; i < window.count; i++) {
        const char *cell = from.data;
        int64_t rest = i;
        for (int d = view.ndim - 1; d >= 0; rest /= end[d] - begin[d], d--) {
            int64_t at = begin[d] + rest % (end[d] - begin[d]), n = view.shape[d];
            cell +=
                (cut->boundaries[d] == CLEAVE_PERIODIC ? (at % n + n) % n : at) * from.strides[d];
        }
        memcpy(cleave_element(&window, i), cell, (size_t)window.item_size);
    }
    return window;
}

/* Trims `in` to leave room for ghost cells, and `out` to the length that the ratio asks for. */
static bool choose_axis(model *m, int d, cleave_view *out, cleave_view *in, cleave_cut *cut) {
    random_source *r = &m->random;
    cut->before[d] = random_between(r, 0, 2);
    cut->after[d] = random_between(r, 0, 2);
    cut->boundaries[d] = random_one_in(r, 2) ? CLEAVE_PERIODIC : CLEAVE_CLIPPED;
    if (random_one_in(r, 4) && in->shape[d] > cut->before[d] + cut->after[d]) {
        cut->boundaries[d] = CLEAVE_GHOST_CELLS;
        *in = cleave_range(*in, d, cut->before[d], in->shape[d] - cut->after[d]);
    }
    if (d >= out->ndim)
        return true;
    cut->coarser_along[d] = 2 * in->shape[d] <= out->shape[d] && random_one_in(r, 2) ? 2 : 1;
    cut->finer_along[d] = out->shape[d] > 0 ? ceil_div(in->shape[d], out->shape[d]) : 1;
    int64_t length = ceil_div(in->shape[d], cut->finer_along[d]) * cut->coarser_along[d];
    if (length > out->shape[d])
        return false;
    *out = cleave_range(*out, d, 0, length);
    return true;
}

static void mix_part(model *m, const cleave_part *part, const cleave_view *out, cleave_view in,
                     const cleave_cut *cut, mix_params params) {
    int64_t begin[CLEAVE_MAX_DIMS] = {0}, end[CLEAVE_MAX_DIMS] = {0};
    for (int d = 0; d < in.ndim; d++) {
        begin[d] = -cut->before[d];
        end[d] = in.shape[d];
        if (d < out->ndim) {
            int64_t finer = cut->finer_along[d], coarser = cut->coarser_along[d];
            begin[d] += part->begin[d] * finer / coarser;
            end[d] = min64(ceil_div(part->end[d] * finer, coarser), end[d]);
        }
        end[d] += cut->after[d];
        if (cut->boundaries[d] == CLEAVE_CLIPPED) {
            begin[d] = max64(begin[d], 0);
            end[d] = min64(end[d], in.shape[d]);
        }
    }
    const cleave_buffer window = load_window(m, in, cut, begin, end);
    mix_buffers b = {model_buffer(m, part->view), {window}, 1};
    for (int64_t i = 0; i < b.out.count; i++)
        mix_element(&b, params, i);
    free(window.data);
}

/* Whole arrays are common inputs, since only they use their padding. */
MODEL_STEP(launch_with_boundaries_and_ratios, 8) {
    cleave_view out = model_view(m), in = model_view(m);
    if (random_one_in(&m->random, 2))
        in = m->arrays[random_between(&m->random, 0, MODEL_ARRAYS - 1)].whole;
    if (in.ndim < out.ndim || in.ndim > 3 || cleave_count(in) == 0 || views_overlap(&in, &out) ||
        model_skips(m, true))
        return;
    cleave_cut cut = CLEAVE_CUT();
    for (int d = 0; d < in.ndim; d++)
        if (!choose_axis(m, d, &out, &in, &cut))
            return;
    mix_params params = {random_bits(&m->random), MIX_UPDATE};
    OK(cleave_launch(
        m->runtime,
        &CLEAVE_TASK(.kernel = &mix_kernel, .stream = model_stream(m), CLEAVE_PARAMS(params),
                     CLEAVE_ARGS(cleave_inout(out), cleave_cut_as(cleave_in(in), &cut))),
        NULL));
    for (cleave_part part = {0}; cleave_next_part(out, &part);)
        mix_part(m, &part, &out, in, &cut, params);
}

#define MOST_ROWS 6

MODEL_STEP(launch_over_ragged_rows, 3) {
    cleave_view entries = model_view(m);
    if (entries.ndim == 0 || model_skips(m, true))
        return;
    int64_t rows = random_between(&m->random, 1, MOST_ROWS), values[MOST_ROWS + 1];
    for (int64_t i = 0; i <= rows; i++)
        values[i] =
            random_between(&m->random, i > 0 ? values[i - 1] : 0, entries.shape[0] * i / rows);
    cleave_view offsets = make_vector(m->runtime, CLEAVE_INT64, rows + 1, 0, values);
    cleave_view leader =
        make_vector(m->runtime, CLEAVE_INT8, rows, random_between(&m->random, 0, rows), NULL);
    mix_params params = {random_bits(&m->random), MIX_UPDATE};
    OK(cleave_launch(m->runtime,
                     &CLEAVE_TASK(.kernel = &mix_kernel, .stream = model_stream(m),
                                  CLEAVE_PARAMS(params),
                                  CLEAVE_ARGS(cleave_cut_as(cleave_inout(entries),
                                                            &CLEAVE_CUT(.offsets = &offsets)),
                                              cleave_over(leader))),
                     NULL));
    for (cleave_part part = {0}; cleave_next_part(leader, &part);) {
        mix_buffers b = {
            model_buffer(m, cleave_rows(entries, values[part.begin[0]], values[part.end[0]]))};
        for (int64_t i = 0; i < b.out.count; i++)
            mix_element(&b, params, i);
    }
    OK(cleave_array_destroy(offsets));
    OK(cleave_array_destroy(leader));
}

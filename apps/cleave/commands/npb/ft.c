/* FT: the heat equation on a periodic box, solved by 3-D Fourier transforms.
 *
 * The field is split along z, and its spectrum along y. So a transform's second launch reads across
 * all parts of the first, and what Cleave fetches for it is the transpose. */
#include "npb.h"

#include <cleave/kernel.h>

CLEAVE_DEFINE_KERNEL(ft_draw, (z, y), out(cleave_complex128, u)) {
    int64_t ny = CLEAVE_LENGTH(u, 1), nx = CLEAVE_LENGTH(u, 2);
    uint64_t state = npb_skip(NPB_SEED, 2 * (z * ny + y) * nx);
    for (int64_t x = 0; x < nx; x++) {
        CLEAVE_REF(u, z, y, x).re = npb_draw(&state);
        CLEAVE_REF(u, z, y, x).im = npb_draw(&state);
    }
}

CLEAVE_DEFINE_KERNEL(ft_fade, (i), out(double, factors), value(int64_t, t)) {
    CLEAVE_REF(factors, i) = ft_fading(i, CLEAVE_LENGTH(factors, 0), t);
}

CLEAVE_DEFINE_KERNEL(ft_evolve, (z, y, x), out(cleave_complex128, faded),
                     in(cleave_complex128, spectrum), in(double, along_z, .whole = true),
                     in(double, along_y, .whole = true), in(double, along_x, .whole = true)) {
    double factor = CLEAVE_REF(along_z, z) * CLEAVE_REF(along_y, y) * CLEAVE_REF(along_x, x);
    CLEAVE_REF(faded, z, y, x).re = CLEAVE_REF(spectrum, z, y, x).re * factor;
    CLEAVE_REF(faded, z, y, x).im = CLEAVE_REF(spectrum, z, y, x).im * factor;
}

/* Probe j lies in plane 5j mod nz, so a plane has every nz-th of them. */
CLEAVE_DEFINE_KERNEL(ft_checksum, (z), in(cleave_complex128, u), sum(double, re), sum(double, im)) {
    int64_t nz = CLEAVE_LENGTH(u, 0), ny = CLEAVE_LENGTH(u, 1), nx = CLEAVE_LENGTH(u, 2), j = 1;
    while (5 * j % nz != z)
        j++;
    for (; j <= FT_PROBES; j += nz) {
        CLEAVE_CONTRIBUTE(re, CLEAVE_REF(u, z, 3 * j % ny, j % nx).re);
        CLEAVE_CONTRIBUTE(im, CLEAVE_REF(u, z, 3 * j % ny, j % nx).im);
    }
}

#ifndef CLEAVE_GPU_PASS
#include "fft/fft.h"

typedef struct heat {
    int64_t steps;
    cleave_view u, spectrum, faded;
    cleave_view factors[3];
    cleave_view checksums; /* for each step, the real and the imaginary part */
} heat;

static cleave_status start(void *state) {
    const heat *h = state;
    return ft_draw(h->u, NULL);
}

static cleave_status solve(void *state) {
    const heat *h = state;
    CLEAVE_TRY(fft_within_planes(h->u, h->u, 1));
    CLEAVE_TRY(fft_across_planes(h->spectrum, h->u, 1));
    for (int64_t t = 1; t <= h->steps; t++) {
        cleave_view checksum = cleave_at(h->checksums, 0, t - 1);
        for (int axis = 0; axis < 3; axis++)
            CLEAVE_TRY(ft_fade(h->factors[axis], t, NULL));
        CLEAVE_TRY(
            ft_evolve(h->faded, h->spectrum, h->factors[0], h->factors[1], h->factors[2], NULL));
        CLEAVE_TRY(fft_across_planes(h->faded, h->faded, -1));
        CLEAVE_TRY(fft_within_planes(h->u, h->faded, -1));
        CLEAVE_TRY(ft_checksum(h->u, cleave_at(checksum, 0, 0), cleave_at(checksum, 0, 1), NULL));
    }
    return CLEAVE_OK;
}

cleave_status npb_ft(npb *b, double *value) {
    CLEAVE_SCOPE();
    if (b->size_class == NPB_B)
        return cleave_fail(CLEAVE_ERR_UNSUPPORTED, "ft has the classes S, W and A");
    const ft_class *problem = &ft_classes[b->size_class];
    int64_t nx = problem->nx, ny = problem->ny, nz = problem->nz, shape[] = {nz, ny, nx};
    CLEAVE_TRY(fft_prepare(b->runtime, shape));

    heat h = {npb_steps(b, FT_STEPS)};
    h.u = CLEAVE_NEW(b->runtime, CLEAVE_COMPLEX128, CLEAVE_SHAPE(nz, ny, nx),
                     .layout.parts = b->parts);
    h.spectrum = CLEAVE_NEW(b->runtime, CLEAVE_COMPLEX128, CLEAVE_SHAPE(nz, ny, nx),
                            .layout = {.axis = 1, .parts = b->parts});
    h.faded = cleave_new_like(h.spectrum, NULL);
    for (int axis = 0; axis < 3; axis++)
        h.factors[axis] =
            CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64, CLEAVE_SHAPE(shape[axis]), .layout.parts = 1);
    h.checksums =
        CLEAVE_NEW(b->runtime, CLEAVE_FLOAT64, CLEAVE_SHAPE(h.steps, 2), .layout.parts = 1);
    CLEAVE_TRY(npb_time(b, start, solve, &h));
    if (cleave_is_dry_run(b->runtime))
        return CLEAVE_OK;

    for (int64_t t = 0; t < h.steps; t++) {
        double found[2];
        CLEAVE_TRY(cleave_read(cleave_at(h.checksums, 0, t), found, sizeof found));
        for (int half = 0; half < 2 && t < FT_STEPS; half++)
            CLEAVE_TRY(
                npb_check(b, "a checksum", found[half], problem->checksums[t][half], FT_TOLERANCE));
        *value = found[0];
    }
    return CLEAVE_OK;
}

#endif

/* FT in OpenMP. Its 1-D transforms are the command's own calls of FFTW. */
#include "npb/fft/job.h"
#include "peer.h"

typedef struct complex_number {
    double re, im;
} complex_number;

static const ft_class *problem;
static int64_t nx, ny, nz, scratch_bytes;
static complex_number *u, *spectrum, *faded;
static char *scratch;
static double *along_x, *along_y, *along_z, checksums[FT_STEPS][2];

static void prepare(void) {
    npb_class size_class = begin_peer();
    if (size_class == NPB_B)
        give_up("ft has the classes S, W and A");
    problem = &ft_classes[size_class];
    nx = problem->nx, ny = problem->ny, nz = problem->nz;
    if (fft_prepare_cpu((int64_t[]){nz, ny, nx}) != CLEAVE_OK)
        give_up("%s", cleave_error_message());
    scratch_bytes = fft_scratch_bytes((int64_t[]){nz, ny, nx});
    scratch = allocate(scratch_bytes * thread_count());
    u = allocate(nz * ny * nx * (int64_t)sizeof *u);
    spectrum = allocate(nz * ny * nx * (int64_t)sizeof *u);
    faded = allocate(nz * ny * nx * (int64_t)sizeof *u);
    along_x = allocate((nx + ny + nz) * (int64_t)sizeof(double));
    along_y = along_x + nx;
    along_z = along_y + ny;
}

static void clear(void) {
    memset(checksums, 0, sizeof checksums);
#pragma omp parallel for
    for (int64_t z = 0; z < nz; z++) {
        uint64_t state = npb_skip(NPB_SEED, 2 * z * ny * nx);
        for (int64_t i = z * ny * nx; i < (z + 1) * ny * nx; i++) {
            u[i].re = npb_draw(&state);
            u[i].im = npb_draw(&state);
        }
    }
}

/* Each thread takes some planes, or some rows of every plane. */
static void transform(complex_number *to, const complex_number *from, bool is_across, int sign) {
#pragma omp parallel
    {
        int64_t thread = omp_get_thread_num(), length = is_across ? ny : nz;
        int64_t begin = length * thread / omp_get_num_threads();
        int64_t count = length * (thread + 1) / omp_get_num_threads() - begin;
        int64_t first = begin * (is_across ? nx : ny * nx);
        fft_job job = {.to = &to[first].re,
                       .from = &from[first].re,
                       .planes = is_across ? nz : count,
                       .rows = is_across ? count : ny,
                       .columns = nx,
                       .to_pitch = ny * nx,
                       .from_pitch = ny * nx,
                       .is_across = is_across,
                       .sign = sign};
        fft_run_cpu(&job, scratch + thread * scratch_bytes);
    }
}

static void fade(double *factors, int64_t n, int64_t t) {
    for (int64_t i = 0; i < n; i++)
        factors[i] = ft_fading(i, n, t);
}

static void evolve(void) {
#pragma omp parallel for collapse(2)
    for (int64_t z = 0; z < nz; z++) {
        for (int64_t y = 0; y < ny; y++) {
            const complex_number *from = spectrum + (z * ny + y) * nx;
            complex_number *to = faded + (z * ny + y) * nx;
            double of_row = along_z[z] * along_y[y];
#pragma omp simd
            for (int64_t x = 0; x < nx; x++) {
                to[x].re = from[x].re * (of_row * along_x[x]);
                to[x].im = from[x].im * (of_row * along_x[x]);
            }
        }
    }
}

static void run(void) {
    transform(u, u, false, 1);
    transform(spectrum, u, true, 1);
    for (int64_t t = 1; t <= FT_STEPS; t++) {
        fade(along_z, nz, t);
        fade(along_y, ny, t);
        fade(along_x, nx, t);
        evolve();
        transform(faded, faded, true, -1);
        transform(u, faded, false, -1);
        for (int64_t j = 1; j <= FT_PROBES; j++) {
            complex_number w = u[(5 * j % nz * ny + 3 * j % ny) * nx + j % nx];
            checksums[t - 1][0] += w.re;
            checksums[t - 1][1] += w.im;
        }
    }
}

static bool is_right(void) {
    for (int t = 0; t < FT_STEPS; t++)
        for (int half = 0; half < 2; half++)
            if (!npb_is_close(checksums[t][half], problem->checksums[t][half], FT_TOLERANCE))
                return false;
    return true;
}

const contestant npb_ft_contestants[] = {{"openmp-npb-ft", prepare, clear, run, is_right}, {0}};

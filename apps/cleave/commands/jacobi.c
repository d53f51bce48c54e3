/* cleave jacobi: each step, every inner cell becomes the mean of its four neighbours. */
#include "matrix.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

typedef struct relaxation {
    cleave_view start, grids[2], result;
} relaxation;

/* A part this large leaves the cache before the next step reads it. Writing past the cache then
 * saves reading each line only to overwrite it, a third of the traffic. */
#define STREAMED_BYTES (16 << 20)
#define LINE 64
#define BYTES_AHEAD 2048

static inline void store_line(void *to, const void *line, bool streams) {
#ifdef __x86_64__
    for (int i = 0; streams && i < LINE / 16; i++)
        _mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)line + i));
    if (streams)
        return;
#endif
    (void)streams;
    memcpy(to, line, LINE);
}

/* Whole cache lines of inner cells where there are any, and single cells around them. Only the row
 * below is not in the cache yet. */
// NOLINTBEGIN(bugprone-macro-parentheses,performance-no-int-to-ptr)
#define MEAN_AT(j) ((above[j] + below[j] + row[(j)-1] + row[(j) + 1]) / 4)
#define DEFINE_RELAX_ROW(type)                                                                     \
    static void relax_##type(void *out, const void *from, int64_t pitch, int64_t length,           \
                             bool streams) {                                                       \
        enum {                                                                                     \
            WIDTH = LINE / sizeof(type)                                                            \
        };                                                                                         \
        const type *row = from, *above = row - pitch, *below = row + pitch;                        \
        type *to = out, means[WIDTH];                                                              \
        for (int64_t j = 0; j < length; j++) {                                                     \
            for (; j > 0 && j + WIDTH < length && (uintptr_t)&to[j] % LINE == 0; j += WIDTH) {     \
                __builtin_prefetch((const void *)((uintptr_t)&below[j] + BYTES_AHEAD));            \
                for (int64_t k = 0; k < WIDTH; k++)                                                \
                    means[k] = MEAN_AT(j + k);                                                     \
                store_line(&to[j], means, streams);                                                \
            }                                                                                      \
            to[j] = j == 0 || j == length - 1 ? row[j] : MEAN_AT(j);                               \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses,performance-no-int-to-ptr)
DEFINE_RELAX_ROW(float)
DEFINE_RELAX_ROW(double)

/* `in` is `out` with a halo, except at the grid's top and bottom: that is how those rows show. */
static cleave_status relax_cpu(const cleave_call *call) {
    const cleave_buffer out = call->args[0], in = call->args[1];
    bool streams = out.count * out.item_size >= STREAMED_BYTES;
    for (int64_t i = 0, row = out.origin[0] - in.origin[0]; i < out.shape[0]; i++, row++) {
        void *to = &CLEAVE_AT(char, out, i), *from = &CLEAVE_AT(char, in, row);
        if (row == 0 || row == in.shape[0] - 1)
            memcpy(to, from, (size_t)(out.shape[1] * out.item_size));
        else if (in.item_size == 4)
            relax_float(to, from, in.strides[0] / in.item_size, out.shape[1], streams);
        else
            relax_double(to, from, in.strides[0] / in.item_size, out.shape[1], streams);
    }
#ifdef __x86_64__
    _mm_sfence(); /* locks do not order streamed stores */
#endif
    return CLEAVE_OK;
}

cleave_status jacobi_cuda(const cleave_call *call);

static const cleave_kernel relax =
    CLEAVE_KERNEL(.name = "jacobi", .cpu = relax_cpu, .cuda = APP_IF_CUDA(jacobi_cuda));

static cleave_status iterate(app *a, void *context) {
    relaxation *r = context;
    r->result = r->start;
    for (int64_t step = 0, steps = app_integer(a, "--steps"); step < steps; step++) {
        cleave_view next = r->grids[step % 2];
        cleave_task task =
            CLEAVE_TASK(.kernel = &relax,
                        CLEAVE_ARGS(cleave_out(next), cleave_halo(cleave_in(r->result), 1)));
        CLEAVE_TRY(cleave_launch(a->runtime, &task, NULL));
        r->result = next;
    }
    return CLEAVE_OK;
}

static cleave_status check(app *a, const cleave_buffer *buffers) {
    int64_t n = a->size, steps = app_integer(a, "--steps");
    size_t bytes = (size_t)(n * n) * sizeof(double);
    double *both = malloc(2 * bytes + 1);
    if (!both)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory for the check");
    for (int64_t i = 0; i < n * n; i++)
        both[i] = both[n * n + i] = ((const double *)buffers[0].data)[i];
    for (int64_t step = 0; step < steps; step++) {
        double *now = both + step % 2 * n * n, *next = both + (step + 1) % 2 * n * n;
        for (int64_t row = n; row < n * (n - 1); row += n)
            for (int64_t i = row + 1; i < row + n - 1; i++)
                next[i] = (now[i - n] + now[i + n] + now[i - 1] + now[i + 1]) / 4;
    }
    bool same = n == 0 || memcmp(both + steps % 2 * n * n, buffers[1].data, bytes) == 0;
    free(both);
    if (!same)
        return cleave_fail(CLEAVE_ERR_TASK, "the check failed: a serial loop gives another grid");
    app_checked(a, "%" PRId64 " cells match a serial loop", n * n);
    return CLEAVE_OK;
}

static cleave_status run(app *a) {
    relaxation r = {0};
    cleave_view given;
    CLEAVE_TRY(app_matrix(a, "GRID", a->size, a->size, 2, &given));
    if (cleave_is_contiguous(given))
        r.start = given;
    else
        CLEAVE_TRY(cleave_copy(&r.start, given, &a->options));
    for (int i = 0; i < 2; i++)
        CLEAVE_TRY(cleave_array_create_like(r.start, NULL, &r.grids[i]));
    CLEAVE_TRY(app_place(a, r.start));
    CLEAVE_TRY(app_time(a, iterate, NULL, &r));
    if (a->generates)
        CLEAVE_TRY(app_check(a, check, (cleave_view[]){r.start, r.result}, 2));
    return app_save(a, r.result);
}

const app_command jacobi_command = {
    .name = "jacobi",
    .summary = "relax a grid: inner cells become the mean of their four neighbours",
    .details = "The border stays as it is. --size N makes a grid of N by N.",
    .parameters = {{"GRID", APP_INPUT, .help = "a 2-D .npy file of float32 or float64"},
                   {"--steps", APP_INTEGER, "N", "how many steps to take", .fallback = "100"},
                   APP_RESULT(true)},
    .run = run};

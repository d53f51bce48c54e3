/* Transforms on a CPU, by FFTW or a library with its interface.
 *
 * Strides that are powers of two put a whole column into one set of the cache. So a few lines at a
 * time are copied into scratch memory with another pitch, and the library sees only that. */
#include "job.h"
#include "library.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINES = 32,
    PITCH = LINES + 4,
    FFTW_ESTIMATE = 64 /* plans without trial runs, so the bits repeat */
};

#define ELEMENT_BYTES (2 * sizeof(double))

typedef struct fftw_iodim64 {
    ptrdiff_t length, from_stride, to_stride;
} fftw_iodim64;

static void (*execute)(void *plan, double *from, double *to);
static void *plans[3][2]; /* for each axis, and for the signs -1 and 1 */

int64_t fft_scratch_bytes(const int64_t shape[3]) {
    int64_t longest = 1;
    for (int axis = 0; axis < 3; axis++)
        longest = shape[axis] > longest ? shape[axis] : longest;
    return 2 * longest * PITCH * (int64_t)ELEMENT_BYTES;
}

/* The scratch memory holds the lines, and then their transforms. */
static double *second_half(double *scratch, int64_t length) {
    return scratch + 2 * length * PITCH;
}

cleave_status fft_prepare_cpu(const int64_t shape[3]) {
    void *(*plan)(int, const fftw_iodim64 *, int, const fftw_iodim64 *, double *, double *, int,
                  unsigned);
    const char *chosen = getenv("CLEAVE_FFTW");
    CLEAVE_TRY(library_load(chosen && *chosen ? chosen : "libfftw3.so.3", "fftw_execute_dft"));
    CLEAVE_TRY(library_find(&execute, "fftw_execute_dft"));
    CLEAVE_TRY(library_find(&plan, "fftw_plan_guru64_dft"));
    double *scratch = aligned_alloc(64, (size_t)fft_scratch_bytes(shape));
    if (!scratch)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
    bool is_planned = true;
    for (int axis = 0; axis < 3; axis++) {
        int64_t n = shape[axis], along = axis == 2 ? 1 : PITCH, between = axis == 2 ? n : 1;
        for (int sign = -1; sign <= 1; sign += 2) {
            plans[axis][sign > 0] = plan(1, &(fftw_iodim64){n, along, along}, 1,
                                         &(fftw_iodim64){LINES, between, between}, scratch,
                                         second_half(scratch, n), sign, FFTW_ESTIMATE);
            is_planned &= plans[axis][sign > 0] != NULL;
        }
    }
    free(scratch);
    return is_planned ? CLEAVE_OK
                      : cleave_fail(CLEAVE_ERR_UNSUPPORTED, "the FFT library made no plan");
}

/* A memcpy for each short row would become a string instruction, which is slow to start. */
static void copy_matrix(double *to, int64_t to_pitch, const double *from, int64_t from_pitch,
                        int64_t rows, int64_t columns) {
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            memcpy(to + 2 * (i * to_pitch + j), from + 2 * (i * from_pitch + j), ELEMENT_BYTES);
}

static void transform_rows(void *plan, double *to, const double *from, int64_t rows,
                           int64_t columns, double *scratch) {
    for (int64_t i = 0; i < rows; i += LINES) {
        size_t bytes = (size_t)((rows - i < LINES ? rows - i : LINES) * columns) * ELEMENT_BYTES;
        memcpy(scratch, from + 2 * i * columns, bytes);
        execute(plan, scratch, second_half(scratch, columns));
        memcpy(to + 2 * i * columns, second_half(scratch, columns), bytes);
    }
}

static void transform_columns(void *plan, double *to, int64_t to_pitch, const double *from,
                              int64_t from_pitch, int64_t rows, int64_t columns, double *scratch) {
    for (int64_t j = 0; j < columns; j += LINES) {
        int64_t count = columns - j < LINES ? columns - j : LINES;
        copy_matrix(scratch, PITCH, from + 2 * j, from_pitch, rows, count);
        execute(plan, scratch, second_half(scratch, rows));
        copy_matrix(to + 2 * j, to_pitch, second_half(scratch, rows), PITCH, rows, count);
    }
}

void fft_run_cpu(const fft_job *job, void *scratch) {
    int64_t rows = job->rows, columns = job->columns, direction = job->sign > 0;
    if (job->is_across) {
        transform_columns(plans[0][direction], job->to, job->to_pitch, job->from, job->from_pitch,
                          job->planes, rows * columns, scratch);
        return;
    }
    /* Both passes over a plane come together, while it is in the cache. */
    for (int64_t p = 0; p < job->planes; p++) {
        double *plane = job->to + 2 * p * job->to_pitch;
        transform_rows(plans[2][direction], plane, job->from + 2 * p * job->from_pitch, rows,
                       columns, scratch);
        transform_columns(plans[1][direction], plane, columns, plane, columns, rows, columns,
                          scratch);
    }
}

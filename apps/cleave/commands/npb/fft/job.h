/* What one call of an FFT library does, on either kind of device. */
#ifndef CLEAVE_APP_FFT_JOB_H
#define CLEAVE_APP_FFT_JOB_H

#include <cleave/task.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A stack of dense planes of complex doubles. `to` may be `from`. */
typedef struct fft_job {
    double *to;
    const double *from;
    int64_t planes, rows, columns;
    int64_t to_pitch, from_pitch; /* elements from one plane to the next */
    bool is_across;               /* along the stack, and not along rows and columns */
    int sign;
} fft_job;

/* Loads FFTW, or what $CLEAVE_FFTW names, and plans for arrays of this shape. Call it once. */
cleave_status fft_prepare_cpu(const int64_t shape[3]);
/* Any number of threads may run jobs, each with this much scratch memory, aligned to 64. */
int64_t fft_scratch_bytes(const int64_t shape[3]);
void fft_run_cpu(const fft_job *job, void *scratch);

cleave_status fft_prepare_cuda(void);
cleave_status fft_run_cuda(const fft_job *job, const cleave_call *call);

#ifdef __cplusplus
}
#endif

#endif

/* Unscaled Fourier transforms of 3-D arrays of complex128, as launches that call a library: cuFFT
 * on GPUs, and FFTW on CPUs. */
#ifndef CLEAVE_APP_FFT_H
#define CLEAVE_APP_FFT_H

#include <cleave/array.h>

/* Loads what the runtime's devices need, for arrays of this shape. */
cleave_status fft_prepare(const cleave_runtime *runtime, const int64_t shape[3]);

/* `to` becomes the transform of `from`, which may be the same array or be split in any way. `sign`
 * is the exponent's, 1 or -1. */
/* Along the last two axes. `to` is split along axis 0. */
cleave_status fft_within_planes(cleave_view to, cleave_view from, int sign);
/* Along axis 0. `to` is split along axis 1. */
cleave_status fft_across_planes(cleave_view to, cleave_view from, int sign);

#endif

/* The kernel of `cleave jacobi`. */
#ifndef CLEAVE_APP_JACOBI_KERNELS_H
#define CLEAVE_APP_JACOBI_KERNELS_H

#include <cleave/cleave.h>

/* Submits one step, between grids of one shape that are both float32 or both float64. */
cleave_status jacobi_step(cleave_view next, cleave_view now);

#endif

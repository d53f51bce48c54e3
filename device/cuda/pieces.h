/* The kernel that copies many pieces at once. Its GPU is current, and reaches both their sides. */
#ifndef CLEAVE_DEVICE_CUDA_PIECES_H
#define CLEAVE_DEVICE_CUDA_PIECES_H

#include "device/packed_piece.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A first launch may wait for unrelated work (C20), so the kernel is loaded ahead. */
cudaError_t pieces_load(void);

/* For 1 to PIECES_PER_LAUNCH pieces. */
cudaError_t pieces_launch(const packed_piece *pieces, int count, int sm_count, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif

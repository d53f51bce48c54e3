/* From source text to an image that the driver loads: PTX or a cubin. */
#ifndef CLEAVE_DEVICE_CUDA_COMPILER_H
#define CLEAVE_DEVICE_CUDA_COMPILER_H

#include "device/cuda/image_cache.h"
#include "device/jit.h"

/* Compiles for a GPU of `architecture`, unless `cache_folder` has the image already. The folder
 * may be NULL. The caller frees image->bytes. Any number of threads may compile at once. */
cleave_status compile_kernel(const jit_source *source, int architecture, const char *cache_folder,
                             kernel_image *image);

#endif

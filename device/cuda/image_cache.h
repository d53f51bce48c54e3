/* Compiled kernels on disk, for later processes. Nothing here can fail: whatever is wrong with the
 * folder or a file, the kernel is merely compiled again. Processes may share a folder. */
#ifndef CLEAVE_DEVICE_CUDA_IMAGE_CACHE_H
#define CLEAVE_DEVICE_CUDA_IMAGE_CACHE_H

#include "core/base.h"

typedef struct kernel_image {
    char *bytes;
    size_t size;
} kernel_image;

/* Extends a digest, which guards against accidents only. */
uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size);

/* The folder that the environment names, for the caller to free, or NULL for none. */
char *image_cache_folder(void);

/* `key` spells out all that the image depends on. After a hit the caller frees image->bytes. */
bool image_cache_read(const char *folder, const char *key, kernel_image *image);
void image_cache_write(const char *folder, const char *key, const kernel_image *image);

#endif

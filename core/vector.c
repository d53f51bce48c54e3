/* Grows a vector. */
#include "core/vector.h"

#include <string.h>

cleave_status vector_grow(void *items, int64_t *capacity, int64_t needed, size_t item_size) {
    int64_t grown = max64(needed, max64(8, *capacity * 2));
    void *storage;
    memcpy(&storage, items, sizeof storage);
    storage = realloc(storage, (size_t)grown * item_size);
    if (!storage)
        return out_of_memory();
    memcpy(items, &storage, sizeof storage);
    *capacity = grown;
    return CLEAVE_OK;
}

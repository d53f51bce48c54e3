/* Asks the kernel, since the C library gives the sum of all the caches of some processors. */
#include "core/cache_size.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static _Atomic int64_t known = -1;

int64_t cache_size(void) {
    if (known >= 0)
        return known;
    char kibibytes[32] = "";
    FILE *file = fopen("/sys/devices/system/cpu/cpu0/cache/index3/size", "re");
    bool is_read = file && fgets(kibibytes, sizeof kibibytes, file);
    if (file)
        fclose(file);
    known = is_read ? strtoll(kibibytes, NULL, 10) * KIB : 0;
    return known;
}

void cache_size_assume(int64_t bytes) {
    known = bytes;
}

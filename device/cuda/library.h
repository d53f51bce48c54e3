/* NVIDIA's libraries that are loaded at first use, so that a program starts without them. */
#ifndef CLEAVE_DEVICE_CUDA_LIBRARY_H
#define CLEAVE_DEVICE_CUDA_LIBRARY_H

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

/* Gives a handle for dlsym, to the first of `files` that loads. The list ends in NULL. A copy that
 * the program already has, known by `symbol`, comes first, since two versions do not mix. */
static inline bool library_open(const char *symbol, const char *const *files, void **library) {
    *library = RTLD_DEFAULT;
    if (dlsym(RTLD_DEFAULT, symbol))
        return true;
    for (; *files; files++) {
        *library = dlopen(*files, RTLD_NOW | RTLD_LOCAL);
        if (*library)
            return true;
    }
    return false;
}

/* `function` points to a pointer to a function. */
static inline bool library_find(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

#endif

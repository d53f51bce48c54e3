/* Loading a library, and finding its functions. */
#include "library.h"

#include <dlfcn.h>
#include <string.h>

cleave_status library_load(const char *file, const char *symbol) {
    if (dlsym(RTLD_DEFAULT, symbol) || dlopen(file, RTLD_LAZY | RTLD_GLOBAL))
        return CLEAVE_OK;
    return cleave_fail(CLEAVE_ERR_UNSUPPORTED, "a library that is needed cannot be loaded: %s",
                       dlerror());
}

cleave_status library_find(void *function, const char *name) {
    void *address = dlsym(RTLD_DEFAULT, name);
    memcpy(function, &address, sizeof address);
    return address ? CLEAVE_OK
                   : cleave_fail(CLEAVE_ERR_UNSUPPORTED, "the loaded library lacks %s", name);
}

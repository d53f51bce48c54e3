/* Loading and calling NVIDIA's libraries. */
#ifndef CLEAVE_APP_LIBRARY_CUH
#define CLEAVE_APP_LIBRARY_CUH

#include "library.h"

/* From the loader's path, or else from the toolkit that the program was built with. */
#define LOAD_FROM_TOOLKIT(name, major, symbol)                                                     \
    (library_load(VERSIONED(name, major), #symbol) == CLEAVE_OK                                    \
         ? CLEAVE_OK                                                                               \
         : library_load(CUDA_LIBRARY_FOLDER "/" VERSIONED(name, major), #symbol))
#define VERSIONED(name, major) name ".so." #major

/* Calls a function of the loaded libraries, with the types that their headers give it. */
#define CALL(function, ...) call_loaded<decltype(function)>(#function, __VA_ARGS__)

template <typename Function, typename... Args>
cleave_status call_loaded(const char *name, Args... args) {
    Function *function;
    CLEAVE_TRY(library_find(&function, name));
    int status = int(function(args...));
    return status == 0 ? CLEAVE_OK
                       : cleave_fail(CLEAVE_ERR_DEVICE, "%s failed with status %d", name, status);
}

#endif

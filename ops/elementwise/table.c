/* The rows of the table of elementwise functions. */
#include "ops/elementwise/table.h"

const elementwise_function elementwise_functions[FUNCTION_COUNT] = {
#define X(name, ...) {#name, __VA_ARGS__},
    EACH_FUNCTION(X)
#undef X
};

const elementwise_function *function_named(const char *name, size_t length) {
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        const char *own = elementwise_functions[i].name;
        if (strlen(own) == length && memcmp(own, name, length) == 0)
            return &elementwise_functions[i];
    }
    return NULL;
}

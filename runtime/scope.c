/* Ending a scope. */
#include "core/scope.h"

#include "core/error.h"
#include "core/handle.h"

#include <cleave/array.h>

cleave_status cleave_scope_end(cleave_scope *scope, cleave_status status) {
    if (!scope_is_open(scope)) {
        CLEAVE_TRY(status);
        return FAIL(CLEAVE_ERR_INVALID, "the scope is not open on this thread");
    }
    packed_error first;
    error_pack(status, &first);
    for (cleave_array *array; (array = scope_unwind(scope));) {
        cleave_status destroyed =
            handle_find(array) ? cleave_array_destroy((cleave_view){.array = array}) : CLEAVE_OK;
        if (first.status == CLEAVE_OK && destroyed != CLEAVE_OK)
            error_pack(destroyed, &first);
    }
    return error_unpack(&first);
}

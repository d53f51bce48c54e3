/* Destroying an array. */
#include "core/fork.h"
#include "core/view.h"
#include "runtime/borrow.h"

cleave_status cleave_array_destroy(cleave_view view) {
    CLEAVE_TRY(fork_check());
    if (!view.array)
        return view.status == CLEAVE_OK ? CLEAVE_OK : view_check(&view);
    array_object *array = handle_find(view.array);
    if (!array)
        return FAIL(CLEAVE_ERR_INVALID, "the view's array has been destroyed already");
    cleave_runtime *rt = array->runtime;
    if (rt->cluster && current_task && !array->is_local)
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "all ranks have array '%s', so a kernel on one of them cannot destroy it",
                    array->name);
    bool may_go;
    cleave_status status = borrow_hand_back(array, &may_go);
    if (!may_go)
        return status;
    runtime_extension *extension = rt->extension;
    if (extension)
        extension->array_destroyed(extension, array->id);
    runtime_lock(rt);
    if (handle_close(view.array))
        array_release(array);
    runtime_unlock(rt);
    return status;
}

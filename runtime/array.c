/* Creating and destroying arrays. Those in the caller's memory are made in borrow.c. */
#include "core/fork.h"
#include "core/options.h"
#include "core/view.h"
#include "runtime/borrow.h"
#include "runtime/ranks.h"

cleave_status cleave_array_create(cleave_runtime *rt, const cleave_array_spec *given,
                                  cleave_view *array) {
    if (!rt || !given || !array)
        return FAIL(CLEAVE_ERR_INVALID, "creating an array needs a runtime, a spec and an output");
    cleave_array_spec spec;
    CLEAVE_TRY(options_read(&spec, sizeof spec, given, "cleave_array_spec"));
    CLEAVE_TRY(ranks_check_array_creation(rt));
    CLEAVE_TRY(array_new(rt, &spec, array));
    runtime_lock(rt);
    array_register(array_of(array));
    runtime_unlock(rt);
    return CLEAVE_OK;
}

cleave_status cleave_array_destroy(cleave_view view) {
    CLEAVE_TRY(fork_check());
    if (!view.array)
        return view.status == CLEAVE_OK ? CLEAVE_OK : view_check(&view);
    array_object *array = handle_find(view.array);
    if (!array)
        return FAIL(CLEAVE_ERR_INVALID, "the view's array has been destroyed already");
    cleave_runtime *rt = array->runtime;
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

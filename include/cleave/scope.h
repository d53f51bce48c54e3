/* Scopes: blocks of code whose arrays are destroyed on every way out.
 *
 *     CLEAVE_SCOPE();
 *     cleave_view squares = {0}, total = {0};
 *     CLEAVE_TRY(cleave_square(&squares, x, NULL));
 *     CLEAVE_TRY(cleave_reduce(&total, squares, CLEAVE_SUM, CLEAVE_ALL_AXES, NULL));
 *     *result = cleave_keep(total);
 *     return CLEAVE_OK;
 *
 * A thread's innermost scope owns each array that the thread then gets to destroy: those that it
 * creates, binds, loads or imports, and the new outputs of operations. It may still destroy one
 * sooner, or the whole runtime. An Arrow table's columns are the table's. Scopes nest, and a kernel
 * may have its own. */
#ifndef CLEAVE_SCOPE_H
#define CLEAVE_SCOPE_H

#include <cleave/view.h>

/* An open scope. Its members are the library's. */
typedef struct cleave_scope {
    const void *thread;
    int64_t depth;
} cleave_scope;

/* Opens a scope, which the same thread must end. It cannot fail. */
CLEAVE_API cleave_scope cleave_scope_begin(void);

/* Ends the scope and any that are still open within it, and destroys their arrays, the newest
 * first. It waits only where cleave_array_destroy does. `status` is the outcome of the scope's
 * work: a failure is returned, with its message intact. Otherwise the result is the first failure
 * to destroy an array, or CLEAVE_ERR_INVALID if the scope is not open on this thread. */
CLEAVE_API cleave_status cleave_scope_end(cleave_scope *scope, cleave_status status);

/* Passes the view's array from this thread's innermost scope to the one around it, or to the caller
 * if there is none. An array that the innermost scope does not own stays as it is. Returns `view`.
 */
CLEAVE_API cleave_view cleave_keep(cleave_view view);

/* Takes the view's array out of all this thread's scopes, for the caller to destroy. Returns
 * `view`. */
CLEAVE_API cleave_view cleave_detach(cleave_view view);

/* What CLEAVE_SCOPE calls. The block may be returning a failure, whose message must last. */
static inline void cleave_scope_leave(cleave_scope *scope) {
    (void)cleave_scope_end(scope, CLEAVE_ERR_TASK);
}

#define CLEAVE_DETAIL_SCOPE(number) CLEAVE_DETAIL_SCOPE_PASTE(number)
#define CLEAVE_DETAIL_SCOPE_PASTE(number) cleave_scope_##number

/* Opens a scope that lasts to the end of the enclosing block, however that is left, except by
 * longjmp. */
#define CLEAVE_SCOPE()                                                                             \
    cleave_scope CLEAVE_DETAIL_SCOPE(__COUNTER__)                                                  \
        __attribute__((cleanup(cleave_scope_leave), unused)) = cleave_scope_begin()

#endif

/* Which arrays this thread's scopes own. See cleave/scope.h. */
#ifndef CLEAVE_CORE_SCOPE_H
#define CLEAVE_CORE_SCOPE_H

#include <cleave/scope.h>

/* The first comes just before an array is made, so that the second cannot fail. Outside a scope
 * they do nothing. An array that the library keeps past the call that made it needs cleave_detach.
 */
cleave_status scope_make_room(void);
void scope_own(cleave_array *array);

bool scope_is_open(const cleave_scope *scope);

/* Takes the newest array of an open scope or one within it. When there is none left it closes them,
 * and returns NULL. The array may have been destroyed already. */
cleave_array *scope_unwind(cleave_scope *scope);

#endif

/* Settings from the environment. */
#ifndef CLEAVE_RUNTIME_DEFAULTS_H
#define CLEAVE_RUNTIME_DEFAULTS_H

#include <cleave/runtime.h>

/* Fills in the devices, policy, budget and workers that the program has left open. An empty
 * variable counts as unset, and one that is not used is not checked. */
cleave_status defaults_apply(cleave_config *config);

#endif

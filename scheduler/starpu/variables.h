/* Which of its environment variables StarPU may see. Many would abort or hang Cleave, and it aborts
 * on any value that it cannot use. */
#ifndef CLEAVE_SCHEDULER_STARPU_VARIABLES_H
#define CLEAVE_SCHEDULER_STARPU_VARIABLES_H

#include "scheduler/starpu/environment.h"

/* For its start: leaves those that observe it or tune its models, if their values are sound. */
cleave_status variables_hide_all_but_safe(environment_changes *changes);

/* For a later call that reads some, by when other threads may be using the environment: changes it
 * only if one would do harm. A guest is in a StarPU that the program has started. */
void variables_hide_harmful(environment_changes *changes, bool is_guest);

#endif

/* Exporting views to another library. */
#ifndef CLEAVE_RUNTIME_EXPORT_H
#define CLEAVE_RUNTIME_EXPORT_H

#include "scheduler/execute/export_registry.h"

#define EXPORT_ON_HOST (-1)

/* Makes the views valid and freezes them on one device, or on the host. It waits until their
 * writers have been issued and, off a GPU only, until they have finished. It fails as
 * cleave_acquire does. */
cleave_status export_views(cleave_runtime *rt, const cleave_view *views, int count, int target,
                           exported **result);

#endif

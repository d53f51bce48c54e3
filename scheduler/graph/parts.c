/* What an array's partitions mean for a view of it. */
#include "core/device_range.h"
#include "core/view.h"
#include "scheduler/graph/array.h"

/* Across ranks a kernel has only its own rank's devices, which stand in for the others'. */
static int home_in_reach(const cleave_runtime *rt, int home) {
    const cleave_device_range own = rt->machine.own.range;
    if (!current_task || !rt->cluster || home == NO_HOME || range_has(own, home))
        return home;
    return own.first + home % own.count;
}

bool cleave_next_part(cleave_view view, cleave_part *part) {
    if (!part || view_check(&view) != CLEAVE_OK)
        return false;
    const store *s = &array_of(&view)->store;
    if (!partition_next_box(&s->partition, &s->geometry, &view, part))
        return false;
    part->device = home_in_reach(array_of(&view)->runtime, part->device);
    return true;
}

int cleave_home_device(cleave_view view) {
    if (view_check(&view) != CLEAVE_OK)
        return NO_HOME;
    const store *s = &array_of(&view)->store;
    int64_t centre = view.offset, cell[REGION_MAX_AXES];
    for (int d = 0; d < view.ndim; d++)
        centre += max64(view.shape[d] - 1, 0) / 2 * view.strides[d];
    geometry_locate(&s->geometry, max64(centre, 0), cell);
    return home_in_reach(array_of(&view)->runtime,
                         partition_home(&s->partition, partition_find(&s->partition, cell)));
}

cleave_devices cleave_home(cleave_view view) {
    int home = cleave_home_device(view);
    return home == NO_HOME ? 0 : CLEAVE_ON(home);
}

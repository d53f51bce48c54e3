/* Manual control over where data is. Cleave moves what tasks need by itself; these calls only
 * change when. They are ordered like tasks, and block and fail as cleave_submit does. */
#ifndef CLEAVE_TRANSFER_H
#define CLEAVE_TRANSFER_H

#include <cleave/task.h>

/* Makes all of `view` valid on each of `devices`, or on every device. What several of them lack
 * goes out once, as a broadcast. */
CLEAVE_API cleave_status cleave_replicate(cleave_view view, cleave_devices devices,
                                          const cleave_options *options);

/* The same for a range of devices; a zeroed one means every device. */
CLEAVE_API cleave_status cleave_replicate_on_range(cleave_view view, cleave_device_range devices,
                                                   const cleave_options *options);

/* Makes all of `view` valid on one device. */
CLEAVE_API cleave_status cleave_prefetch(cleave_view view, int device,
                                         const cleave_options *options);

/* Makes each partition of `view` valid at its home, and a replicated array everywhere. What
 * exceeds a device's budget stays where it is. */
CLEAVE_API cleave_status cleave_update_device(cleave_view view, const cleave_options *options);

/* Makes `view` valid on the host. */
CLEAVE_API cleave_status cleave_update_host(cleave_view view, const cleave_options *options);

/* Frees the copies that overlap `view` on `devices`, or on every device, after saving to the host
 * whatever is valid only there. Copies in use by other tasks, and adopted buffers, stay. */
CLEAVE_API cleave_status cleave_evict(cleave_view view, cleave_devices devices,
                                      const cleave_options *options);

/* The same for a range of devices; a zeroed one means every device. */
CLEAVE_API cleave_status cleave_evict_from_range(cleave_view view, cleave_device_range devices,
                                                 const cleave_options *options);

/* Lifts the poison that failed tasks left on `view`. Its elements are then whatever those tasks
 * left: unchanged if they failed before writing, as a scatter with a bad index does.
 * Nothing is fetched for a task's CLEAVE_OUT argument, so that is undefined if its kernel was
 * called, or if the task was skipped on another rank. */
CLEAVE_API cleave_status cleave_clear_failure(cleave_view view, const cleave_options *options);

/* Where all of a view is valid. */
typedef struct cleave_location {
    cleave_devices devices;
    bool host;
} cleave_location;

/* Answers for the tasks issued so far, without waiting for any. Ask about a part or any other
 * view to learn where that region is. It covers devices 0 to 63, and of those only this rank's. */
CLEAVE_API cleave_status cleave_locate(cleave_view view, cleave_location *location);

/* The same for the 64 devices from `first` on: bit i of location->devices is device first + i. With
 * the first of cleave_rank_devices, that covers all of this rank's. */
CLEAVE_API cleave_status cleave_locate_from(cleave_view view, int first, cleave_location *location);

#endif

/* Naming devices by number, which works in a job of any size. */
#ifndef CLEAVE_CORE_DEVICE_RANGE_H
#define CLEAVE_CORE_DEVICE_RANGE_H

#include <cleave/runtime.h>

/* A negative number, such as NO_HOME, gives a range that is not set. */
static inline cleave_device_range on_device(int which) {
    return which < 0 ? (cleave_device_range){0} : (cleave_device_range){which, 1};
}

static inline bool range_has(cleave_device_range range, int which) {
    return which >= range.first && which - range.first < range.count;
}

/* One rank's devices are consecutive and few enough that these tell them apart. */
static inline int device_slot(int which) {
    return which % CLEAVE_MAX_DEVICES;
}

static inline cleave_devices device_bit(int which) {
    return (cleave_devices)1 << device_slot(which);
}

#endif

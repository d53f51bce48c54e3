/* Checks of a caller's devices against the runtime's. */
#include "scheduler/graph/runtime.h"

_Thread_local const cleave_runtime *section_runtime;

cleave_devices runtime_listed(const cleave_runtime *rt) {
    return ~(cleave_devices)0 >> (CLEAVE_MAX_DEVICES - rt->machine.count);
}

cleave_status runtime_check_device(const cleave_runtime *rt, int index) {
    if (index < 0 || index >= rt->machine.count)
        return FAIL(CLEAVE_ERR_INVALID, "there is no device %d: the runtime has %d", index,
                    rt->machine.count);
    return CLEAVE_OK;
}

cleave_status runtime_check_devices(const cleave_runtime *rt, cleave_devices set) {
    cleave_devices unknown = set & ~runtime_listed(rt);
    return unknown ? runtime_check_device(rt, lowest_bit(unknown)) : CLEAVE_OK;
}

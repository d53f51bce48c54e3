/* Checks of a caller's devices against the runtime's. */
#include "scheduler/graph/runtime.h"

_Thread_local const cleave_runtime *section_runtime;

cleave_status runtime_check_device(const cleave_runtime *rt, int index) {
    if (index < 0 || index >= rt->machine.count)
        return FAIL(CLEAVE_ERR_INVALID, "there is no device %d: the runtime has %d", index,
                    rt->machine.count);
    return CLEAVE_OK;
}

cleave_status runtime_check_devices(const cleave_runtime *rt, cleave_devices mask,
                                    cleave_device_range range) {
    if (range.first == 0 && range.count == 0) {
        const int count = rt->machine.count;
        bool are_known =
            mask == CLEAVE_ALL_DEVICES || count >= CLEAVE_MAX_DEVICES || !(mask >> count);
        return are_known ? CLEAVE_OK : runtime_check_device(rt, count + lowest_bit(mask >> count));
    }
    if (mask)
        return FAIL(CLEAVE_ERR_INVALID, "devices are named by both a set and a range");
    if (range.first < 0 || range.count < 1 || range.count > CLEAVE_MAX_JOB_DEVICES)
        return FAIL(CLEAVE_ERR_INVALID, "%d devices from number %d on are no range", range.count,
                    range.first);
    CLEAVE_TRY(runtime_check_device(rt, range.first));
    return runtime_check_device(rt, range.first + range.count - 1);
}

/* The names of the statuses. */
#include <cleave/status.h>

#define NAME(status)                                                                               \
    case status:                                                                                   \
        return #status

const char *cleave_status_name(cleave_status status) {
    switch (status) {
        NAME(CLEAVE_OK);
        NAME(CLEAVE_ERR_INVALID);
        NAME(CLEAVE_ERR_INDEX);
        NAME(CLEAVE_ERR_MEMORY);
        NAME(CLEAVE_ERR_DEVICE);
        NAME(CLEAVE_ERR_IO);
        NAME(CLEAVE_ERR_FORMAT);
        NAME(CLEAVE_ERR_UNSUPPORTED);
        NAME(CLEAVE_ERR_DEADLOCK);
        NAME(CLEAVE_ERR_TASK);
    }
    return "unknown status";
}

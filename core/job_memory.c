/* Limits come from the kernel and the control groups, and the process's use from /proc. */
#include "core/job_memory.h"

#include "core/cgroup.h"
#include "core/error.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

/* A thread measures after this many bytes, or after this fraction of the room if that is more. */
#define FEWEST_UNMEASURED (64 * KIB)
#define UNMEASURED_DIVISOR 1024

static int64_t limit_on(__rlimit_resource_t resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX ? (int64_t)limit.rlim_cur
                                                                          : INT64_MAX;
}

static int64_t address_limit(void) {
    return min64(limit_on(RLIMIT_AS), limit_on(RLIMIT_DATA));
}

job_memory job_memory_read(void) {
    struct sysinfo machine = {0};
    sysinfo(&machine);
    int64_t group_limit = cgroup_memory("/proc/self");
    int64_t resident = min64((int64_t)machine.totalram * machine.mem_unit, group_limit);
    int64_t swap = (int64_t)machine.totalswap * machine.mem_unit;
    int64_t addresses = address_limit();
    return (job_memory){.group_limit = group_limit,
                        .usable = min64(resident, addresses),
                        .capacity = min64(resident + swap, addresses)};
}

/* Without malloc, which may have nothing left. Leaves the text empty on failure. */
static void read_text(const char *path, char *text, size_t capacity) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, capacity - 1);
    text[max64(length, 0)] = '\0';
    if (file >= 0)
        close(file);
}

int64_t address_room(void) {
    enum {
        ALL_PAGES = 0,
        DATA_PAGES = 5,
        FIELDS
    };
    int64_t all = limit_on(RLIMIT_AS), data = limit_on(RLIMIT_DATA), used[FIELDS];
    if (all == INT64_MAX && data == INT64_MAX)
        return INT64_MAX;
    char text[160], *next = text;
    read_text("/proc/self/statm", text, sizeof text);
    for (int i = 0; i < FIELDS; i++)
        used[i] = strtoll(next, &next, 10) * sysconf(_SC_PAGESIZE);
    return max64(min64(all - used[ALL_PAGES], data - used[DATA_PAGES]), 0);
}

bool room_allows_small(int64_t bytes, int64_t room_to_leave) {
    static _Thread_local int64_t unmeasured;
    unmeasured -= bytes;
    if (unmeasured >= 0)
        return true;
    int64_t room = address_room();
    /* What has been freed may still be malloc's. Asking is slow. */
    if (room < bytes + room_to_leave)
        room += (int64_t)mallinfo2().fordblks;
    bool allows = room >= bytes + room_to_leave;
    unmeasured = !allows             ? 0
                 : room == INT64_MAX ? FEWEST_UNMEASURED
                                     : max64(FEWEST_UNMEASURED, room / UNMEASURED_DIVISOR);
    return allows;
}

cleave_status room_refuse(int64_t bytes) {
    return FAIL(CLEAVE_ERR_MEMORY,
                "out of host memory for %" PRId64 " bytes: the limit (ulimit -v or -d) is %" PRId64,
                bytes, address_limit());
}

/* getrusage's figure lasts across exec, so it starts at the size of the parent. */
int64_t peak_resident_bytes(void) {
    static const char label[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    int64_t kibibytes = 0;
    while (status && kibibytes == 0 && fgets(line, sizeof line, status))
        if (strncmp(line, label, strlen(label)) == 0)
            kibibytes = strtoll(line + strlen(label), NULL, 10);
    if (status)
        fclose(status);
    struct rusage usage;
    if (kibibytes == 0 && getrusage(RUSAGE_SELF, &usage) == 0)
        kibibytes = usage.ru_maxrss;
    return kibibytes * KIB;
}

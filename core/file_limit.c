/* The signal goes to the thread that wrote, so that thread can block it and take it back. */
#include "core/file_limit.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

int64_t file_size_limit(void) {
    struct rlimit limit;
    bool is_limited = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < INT64_MAX;
    return is_limited ? (int64_t)limit.rlim_cur : INT64_MAX;
}

static sigset_t the_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGXFSZ);
    return set;
}

bool file_limit_mute(void) {
    sigset_t set = the_signal(), before;
    return file_size_limit() < INT64_MAX && pthread_sigmask(SIG_BLOCK, &set, &before) == 0 &&
           !sigismember(&before, SIGXFSZ);
}

void file_limit_unmute(bool has_muted) {
    if (!has_muted)
        return;
    int error = errno;
    sigset_t set = the_signal();
    sigtimedwait(&set, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    errno = error;
}

/* StarPU passes a task from the thread that submits it to the one that pushes or runs it, under
 * locks that ThreadSanitizer cannot see. These tell it, and are otherwise empty. */
#ifndef CLEAVE_SCHEDULER_STARPU_TSAN_H
#define CLEAVE_SCHEDULER_STARPU_TSAN_H

#if defined(__has_feature) && !defined(__SANITIZE_THREAD__)
#if __has_feature(thread_sanitizer)
#define __SANITIZE_THREAD__ 1
#endif
#endif

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define HAPPENS_BEFORE(object) __tsan_release(object)
#define HAPPENS_AFTER(object) __tsan_acquire(object)
#else
#define HAPPENS_BEFORE(object) ((void)0)
#define HAPPENS_AFTER(object) ((void)0)
#endif

#endif

/* StarPU passes a task from the thread that submits it to the one that pushes or runs it, under
 * locks that ThreadSanitizer cannot see. These tell it, and are otherwise empty. */
#ifndef CLEAVE_SCHEDULER_STARPU_HANDOVER_H
#define CLEAVE_SCHEDULER_STARPU_HANDOVER_H

#if defined(__has_feature) && !defined(__SANITIZE_THREAD__)
#if __has_feature(thread_sanitizer)
#define __SANITIZE_THREAD__ 1
#endif
#endif

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define HAND_OVER(object) __tsan_release(object)
#define TAKE_OVER(object) __tsan_acquire(object)
#else
#define HAND_OVER(object) ((void)0)
#define TAKE_OVER(object) ((void)0)
#endif

#endif

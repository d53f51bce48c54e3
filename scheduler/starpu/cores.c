/* OpenMP binds a program's first thread to one place, with GCC even before main. Its places were
 * cut from the cores that the process started with, so together they give those back. */
#include "scheduler/starpu/cores.h"

#include "core/base.h"
#include "core/cgroup.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool find(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

/* Cores that are not one of the library's places were chosen by someone else, and stay. */
static bool widen_by(void *library, cpu_set_t *cores) {
    int (*count_places)(void), (*count_cores)(int);
    void (*list_cores)(int, int *);
    if (!find(library, "omp_get_num_places", (void *)&count_places) ||
        !find(library, "omp_get_place_num_procs", (void *)&count_cores) ||
        !find(library, "omp_get_place_proc_ids", (void *)&list_cores))
        return false;
    cpu_set_t all, one;
    bool is_a_place = false;
    CPU_ZERO(&all);
    for (int place = count_places() - 1; place >= 0 && count_cores(place) <= CPU_SETSIZE; place--) {
        int numbers[CPU_SETSIZE];
        list_cores(place, numbers);
        CPU_ZERO(&one);
        for (int i = count_cores(place) - 1; i >= 0; i--)
            CPU_SET((size_t)numbers[i], &one);
        is_a_place |= CPU_EQUAL(&one, cores);
        CPU_OR(&all, &all, &one);
    }
    if (is_a_place)
        *cores = all;
    return is_a_place;
}

typedef struct library_search {
    int to_skip;
    char path[PATH_MAX];
} library_search;

/* The files are libgomp, libomp, libiomp5 and libnvomp, and Python's packages add suffixes. */
static int note_if_openmp(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    library_search *search = context;
    const char *name = strrchr(library->dlpi_name, '/');
    if (!name || !strstr(name, "omp") || search->to_skip-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", library->dlpi_name);
    return 1;
}

/* One that came with a plug-in is not among the global symbols. */
static void widen(cpu_set_t *cores) {
    bool is_done = widen_by(RTLD_DEFAULT, cores);
    for (int tried = 0; !is_done; tried++) {
        library_search search = {.to_skip = tried};
        if (!dl_iterate_phdr(note_if_openmp, &search))
            return;
        void *library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        is_done = library && widen_by(library, cores);
        if (library)
            dlclose(library);
    }
}

static bool openmp_may_bind(void) {
    return getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY") ||
           getenv("KMP_AFFINITY");
}

bool cores_of_job(cpu_set_t *cores) {
    if (sched_getaffinity(0, sizeof *cores, cores) != 0)
        return false;
    if (!openmp_may_bind() || CPU_COUNT(cores) == sysconf(_SC_NPROCESSORS_ONLN))
        return true;
    /* LLVM's OpenMP binds a thread when it first asks. */
    cpu_set_t own = *cores;
    widen(cores);
    sched_setaffinity(0, sizeof own, &own);
    return true;
}

int cores_usable(void) {
    cpu_set_t cores;
    return (int)min64(cores_of_job(&cores) ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN),
                      cgroup_cores("/proc/self"));
}

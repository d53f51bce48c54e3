/* StarPU's own rule for finding the folder. Its functions abort if the folder is unusable. */
#include "scheduler/starpu/model_folder.h"

#include "core/base.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int print_path(char *path, size_t capacity) {
    static const char *const homes[] = {"XDG_CACHE_HOME", "STARPU_HOME", "HOME"};
    const char *given = getenv("STARPU_PERF_MODEL_DIR");
    if (given && *given)
        return snprintf(path, capacity, "%s/" MODEL_SUBFOLDER "/", given);
    for (int i = 0; i < COUNT_OF(homes); i++) {
        const char *home = getenv(homes[i]);
        if (home && *home)
            return snprintf(path, capacity, "%s/.starpu/sampling/" MODEL_SUBFOLDER "/", home);
    }
    return -1;
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

int model_folder_open(void) {
    char path[PATH_MAX];
    int length = print_path(path, sizeof path);
    if (length < 0 || length >= (int)sizeof path)
        return -1;
    if (access(path, F_OK) != 0 && errno == ENOENT)
        make_folders(path);
    path[(size_t)length - strlen(MODEL_SUBFOLDER "/")] = '\0';
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

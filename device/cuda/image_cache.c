/* Each image has a file, named after its key's digest, which appears whole or not at all. It holds
 * a preamble, the key and the image. */
#include "device/cuda/image_cache.h"

#include <cleave/file.h>

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "cleave kernel 1"
#define LARGEST_FILE (64 * MIB)

typedef struct preamble {
    char format[sizeof FORMAT];
    uint64_t key_size, image_size, image_digest;
} preamble;

uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        digest = scramble(digest ^ word) + 1;
    }
    return scramble(digest ^ size);
}

static preamble preamble_of(const char *key, const kernel_image *image) {
    return (preamble){FORMAT, strlen(key), image->size, digest_bytes(0, image->bytes, image->size)};
}

char *image_cache_folder(void) {
    const char *chosen = secure_getenv("CLEAVE_JIT_CACHE");
    if (chosen)
        return *chosen ? strdup(chosen) : NULL;
    const char *caches = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    char *folder;
    if (caches && *caches == '/')
        return asprintf(&folder, "%s/cleave/kernels", caches) < 0 ? NULL : folder;
    if (home && *home == '/')
        return asprintf(&folder, "%s/.cache/cleave/kernels", home) < 0 ? NULL : folder;
    return NULL;
}

static bool find_path(char path[PATH_MAX], const char *folder, const char *key) {
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".kernel", folder,
                    digest_bytes(0, key, strlen(key))) < PATH_MAX;
}

/* The file holds code that will run, so it must be this user's own. */
static char *read_own_file(const char *path, size_t *size) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return NULL;
    struct stat about;
    char *bytes = NULL;
    if (fstat(fd, &about) == 0 && S_ISREG(about.st_mode) && about.st_uid == geteuid() &&
        about.st_size <= LARGEST_FILE) {
        *size = (size_t)about.st_size;
        bytes = malloc(*size + 1);
    }
    if (bytes && read(fd, bytes, *size) != about.st_size) {
        free(bytes);
        bytes = NULL;
    }
    close(fd);
    return bytes;
}

bool image_cache_read(const char *folder, const char *key, kernel_image *image) {
    char path[PATH_MAX];
    size_t size = 0, image_at = sizeof(preamble) + strlen(key);
    char *file = find_path(path, folder, key) ? read_own_file(path, &size) : NULL;
    if (file && size > image_at) {
        const preamble expected =
            preamble_of(key, &(kernel_image){file + image_at, size - image_at});
        if (memcmp(file, &expected, sizeof expected) == 0 &&
            memcmp(file + sizeof expected, key, strlen(key)) == 0) {
            *image =
                (kernel_image){memmove(file, file + image_at, size - image_at), size - image_at};
            return true;
        }
    }
    free(file);
    return false;
}

static void make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
}

void image_cache_write(const char *folder, const char *key, const kernel_image *image) {
    char path[PATH_MAX];
    if (!find_path(path, folder, key))
        return;
    make_parents(path);
    (void)unlink(path); /* what is there was of no use, and may be no plain file */
    cleave_file *file;
    if (cleave_file_begin(path, &file) != CLEAVE_OK)
        return;
    /* After a failed write the file is not committed. */
    const preamble first = preamble_of(key, image);
    (void)cleave_file_write(file, &first, sizeof first);
    (void)cleave_file_write(file, key, strlen(key));
    (void)cleave_file_end(file, cleave_file_write(file, image->bytes, image->size));
}

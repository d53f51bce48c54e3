/* Reading a .npy file, on its own or in an archive, piece by piece. */
#include "interop/npy/read.h"

#include "core/shape.h"
#include "interop/npy/archive.h"
#include "interop/npy/header.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Bytes are swapped this many at a time, while they are still in the cache. */
#define SWAP_BYTES (256 * KIB)

/* Bytes after an archived array mean nothing, but must be read for the checksum. */
#define MOST_TRAILING_BYTES MIB

struct cleave_npy {
    int fd;
    npz_member *member; /* which is read in place of the descriptor */
    bool is_sequential;
    int64_t position; /* of a sequential file */
    int64_t data_offset;
    npy_header header;
    char path[];
};

static cleave_status name_file(const char *path, cleave_status status) {
    if (status != CLEAVE_OK)
        cleave_fail(status, "cannot read '%.300s': %s", path, cleave_error_message());
    return status;
}

static cleave_status system_error(void) {
    return FAIL(CLEAVE_ERR_IO, "%s", strerror(errno));
}

/* Gives fewer than `size` bytes only at the end of the file. */
static cleave_status read_bytes(cleave_npy *file, int64_t offset, char *bytes, int64_t size,
                                int64_t *done) {
    if (file->is_sequential && offset != file->position)
        return FAIL(CLEAVE_ERR_IO, "%s can be read only once, from front to back",
                    file->member ? "a compressed array" : "a pipe");
    if (file->member) {
        CLEAVE_TRY(npz_read(file->member, offset, bytes, size, done));
        if (file->is_sequential)
            file->position = offset + *done;
        return CLEAVE_OK;
    }
    for (*done = 0; *done < size;) {
        size_t wanted = (size_t)(size - *done);
        ssize_t got = file->is_sequential ? read(file->fd, bytes + *done, wanted)
                                          : pread(file->fd, bytes + *done, wanted, offset + *done);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return system_error();
        *done += max64(got, 0);
        if (file->is_sequential)
            file->position = offset + *done;
    }
    return CLEAVE_OK;
}

static cleave_status truncated(const cleave_npy *file, int64_t file_size) {
    const cleave_array_spec *spec = &file->header.spec;
    return FAIL(CLEAVE_ERR_FORMAT,
                "the file is truncated: shape %s of %s takes %" PRId64
                " bytes, but the data ends after %" PRId64,
                shape_format(spec->ndim, spec->shape).text, cleave_dtype_name(spec->dtype),
                file->header.data_bytes, file_size - file->data_offset);
}

/* Goes on from the `got` bytes of the prefix. */
static cleave_status read_header(cleave_npy *file, const char *prefix, int64_t got) {
    CLEAVE_TRY(npy_header_size(prefix, got, &file->data_offset));
    char *bytes = malloc((size_t)file->data_offset);
    if (!bytes)
        return out_of_memory();
    memcpy(bytes, prefix, NPY_PREFIX_SIZE);
    cleave_status status = read_bytes(file, NPY_PREFIX_SIZE, bytes + NPY_PREFIX_SIZE,
                                      file->data_offset - NPY_PREFIX_SIZE, &got);
    if (status == CLEAVE_OK)
        status = npy_header_parse(bytes, NPY_PREFIX_SIZE + got, &file->header);
    free(bytes);
    return status;
}

static cleave_status check_length(const cleave_npy *file, int64_t length) {
    return length - file->data_offset < file->header.data_bytes ? truncated(file, length)
                                                                : CLEAVE_OK;
}

static cleave_status open_member(cleave_npy *file, const char *archive, const char *name) {
    CLEAVE_TRY(npz_open(file->fd, archive, name, &file->member));
    file->is_sequential = npz_is_compressed(file->member);
    char prefix[NPY_PREFIX_SIZE];
    int64_t got, length = npz_size(file->member);
    CLEAVE_TRY(read_bytes(file, 0, prefix, sizeof prefix, &got));
    CLEAVE_TRY(read_header(file, prefix, got));
    CLEAVE_TRY(check_length(file, length));
    int64_t trailing = length - file->data_offset - file->header.data_bytes;
    if (trailing > MOST_TRAILING_BYTES)
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "the archive claims %" PRId64 " bytes after the data, over the limit of 1 MiB",
                    trailing);
    return file->header.data_bytes == 0 ? npz_check(file->member) : CLEAVE_OK;
}

/* `name` is that of an array in the file, or NULL. */
static cleave_status open_file(cleave_npy *file, const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    struct stat about;
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file->fd < 0 || fstat(file->fd, &about) != 0)
        return system_error();
    file->is_sequential = !S_ISREG(about.st_mode);
    char prefix[NPY_PREFIX_SIZE];
    int64_t got;
    CLEAVE_TRY(read_bytes(file, 0, prefix, sizeof prefix, &got));
    if (npz_is_archive(prefix, got)) {
        CLEAVE_TRY(open_member(file, path, name));
    } else if (name) {
        return FAIL(CLEAVE_ERR_FORMAT, "what stands before the colon is not a .npz archive");
    } else {
        CLEAVE_TRY(read_header(file, prefix, got));
        CLEAVE_TRY(file->is_sequential ? CLEAVE_OK : check_length(file, about.st_size));
    }
    file->header.spec.name = file->path + (slash ? slash + 1 - path : 0);
    return CLEAVE_OK;
}

/* A path that exists is taken whole. Any other is FILE:NAME, with the longest FILE that exists. */
static cleave_status open_path(cleave_npy *file) {
    struct stat about;
    if (stat(file->path, &about) == 0 || (errno != ENOENT && errno != ENAMETOOLONG))
        return open_file(file, file->path, NULL);
    char archive[PATH_MAX];
    snprintf(archive, sizeof archive, "%s", file->path);
    for (char *colon; (colon = strrchr(archive, ':'));) {
        *colon = '\0';
        if (stat(archive, &about) == 0 && S_ISREG(about.st_mode))
            return open_file(file, archive, file->path + (colon + 1 - archive));
    }
    return open_file(file, file->path, NULL);
}

cleave_status cleave_npy_open(const char *path, cleave_npy **result) {
    if (!path || !result)
        return FAIL(CLEAVE_ERR_INVALID, "opening a .npy file needs a path and an output");
    cleave_npy *file = calloc(1, sizeof *file + strlen(path) + 1);
    if (!file)
        return out_of_memory();
    file->fd = -1;
    memcpy(file->path, path, strlen(path) + 1);
    cleave_status status = name_file(path, open_path(file));
    if (status == CLEAVE_OK)
        *result = file;
    else
        cleave_npy_close(file);
    return status;
}

const cleave_array_spec *cleave_npy_spec(const cleave_npy *file) {
    return file ? &file->header.spec : NULL;
}

bool cleave_npy_is_sequential(const cleave_npy *file) {
    return file && file->is_sequential;
}

cleave_status npy_name_file(const cleave_npy *file, cleave_status status) {
    return name_file(file->path, status);
}

bool npy_reads_in_parallel(const cleave_npy *file) {
    return !file->is_sequential && !file->member;
}

cleave_status npy_share(cleave_npy *file, bool checks) {
    if (file->member && !checks)
        npz_trust(file->member);
    return file->member ? name_file(file->path, npz_check(file->member)) : CLEAVE_OK;
}

static cleave_status read_elements(cleave_npy *file, int64_t first, int64_t count, char *values) {
    const npy_header *header = &file->header;
    int64_t total = shape_count(header->spec.ndim, header->spec.shape);
    int64_t item_size = cleave_dtype_size(header->spec.dtype);
    if (first < 0 || count < 0 || first > total || count > total - first)
        return FAIL(CLEAVE_ERR_INDEX,
                    "%" PRId64 " elements from %" PRId64 " do not lie within its %" PRId64, count,
                    first, total);
    if (count == 0 || item_size == 0)
        return CLEAVE_OK;
    if (!values)
        return FAIL(CLEAVE_ERR_INVALID, "the memory to read into is NULL");
    int64_t step = header->swaps.count > 0 ? max64(SWAP_BYTES / item_size, 1) : count;
    for (int64_t at = 0; at < count; at += step) {
        int64_t length = min64(step, count - at), got;
        int64_t offset = file->data_offset + (first + at) * item_size;
        CLEAVE_TRY(read_bytes(file, offset, values + at * item_size, length * item_size, &got));
        if (got < length * item_size)
            return truncated(file, offset + got);
        swap_elements(&header->swaps, values + at * item_size, length);
    }
    return file->member && first + count == total ? npz_check(file->member) : CLEAVE_OK;
}

cleave_status cleave_npy_read(cleave_npy *file, int64_t first, int64_t count, void *values) {
    if (!file)
        return FAIL(CLEAVE_ERR_INVALID, "the .npy file is NULL");
    return name_file(file->path, read_elements(file, first, count, values));
}

void cleave_npy_close(cleave_npy *file) {
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    npz_close(file->member);
    npy_header_free(&file->header);
    free(file);
}

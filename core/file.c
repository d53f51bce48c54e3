/* The data goes to an unnamed file in the target's folder, which the kernel removes however the
 * process ends, and gets its name at the commit. */
#include "core/file.h"

#include "core/error.h"
#include "core/file_limit.h"
#include "core/fork.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MAX_LINKS 40
#define ACCESS_LIST "system.posix_acl_access"

struct cleave_file {
    int fd;        /* -1 until the first write, if the data needs a temporary name */
    int folder;    /* -1 when writing directly */
    int error;     /* errno of the first failed write */
    mode_t mode;   /* to create with */
    bool replaces; /* `old` describes the file that was there */
    bool is_withheld;
    struct stat old;
    pid_t process;          /* that began it */
    char access_list[4096]; /* of that file */
    ssize_t access_list_size;
    atomic_bool has_temporary;
    char temporary[48], name[NAME_MAX + 1];
    char path[]; /* as given, for messages */
};

/* The static functions that return an int give 0 or an errno. */

static cleave_status cannot_write(const char *path, int error) {
    return FAIL(CLEAVE_ERR_IO, "cannot write '%.300s': %s", path, strerror(error));
}

/* The parent's workers may still be writing it. */
static bool is_parents(const cleave_file *file) {
    return forked_from_live_runtime && file->process != getpid();
}

/* Moves file->folder and file->name to `path`, which is relative to the folder. */
static int step_to(cleave_file *file, char *path) {
    char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (strlen(name) > NAME_MAX)
        return ENAMETOOLONG;
    if (*name == '\0')
        return ENOENT;
    memcpy(file->name, name, strlen(name) + 1);
    if (slash)
        slash[1] = '\0';
    int folder = openat(file->folder < 0 ? AT_FDCWD : file->folder, slash ? path : ".",
                        O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno;
    if (file->folder >= 0)
        close(file->folder);
    file->folder = folder;
    return 0;
}

static bool lists_own_descriptors(int folder) {
    struct stat ours, its;
    return stat("/proc/self/fd", &ours) == 0 && fstat(folder, &its) == 0 &&
           ours.st_dev == its.st_dev && ours.st_ino == its.st_ino;
}

/* Follows symbolic links, dangling ones too, but stops at one of this process's descriptors. */
static int find_target(cleave_file *file, bool *is_descriptor) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s", file->path) >= (int)sizeof path)
        return ENAMETOOLONG;
    for (int links = 0; links < MAX_LINKS; links++) {
        int error = step_to(file, path);
        if (error)
            return error;
        ssize_t length = readlinkat(file->folder, file->name, path, sizeof path - 1);
        *is_descriptor = length >= 0 && lists_own_descriptors(file->folder);
        if (length < 0 || *is_descriptor)
            return 0;
        path[length] = '\0';
    }
    return ELOOP;
}

/* A descriptor is shared instead of reopened, so that its position and O_APPEND hold. */
static int open_directly(cleave_file *file, bool is_descriptor) {
    file->fd = is_descriptor ? fcntl((int)strtol(file->name, NULL, 10), F_DUPFD_CLOEXEC, 0)
                             : open(file->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (file->fd < 0)
        return errno;
    close(file->folder);
    file->folder = -1;
    return (fcntl(file->fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? EBADF : 0;
}

typedef struct descriptor_path {
    char text[32];
} descriptor_path;

static descriptor_path path_of(int fd) {
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

static int link_as(const cleave_file *file, const char *name) {
    return linkat(AT_FDCWD, path_of(file->fd).text, file->folder, name, AT_SYMLINK_FOLLOW) == 0
               ? 0
               : errno;
}

/* Gives the data a hidden name, creating the file if there is none yet. */
static int take_temporary_name(cleave_file *file) {
    static atomic_uint counter;
    int error = EEXIST;
    while (error == EEXIST) {
        snprintf(file->temporary, sizeof file->temporary, ".cleave-%d-%u", (int)getpid(),
                 atomic_fetch_add(&counter, 1));
        file->has_temporary = true;
        if (file->fd >= 0) {
            error = link_as(file, file->temporary);
        } else {
            file->fd = openat(file->folder, file->temporary,
                              O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->mode);
            error = file->fd < 0 ? errno : 0;
        }
        file->has_temporary = error == 0;
    }
    return error;
}

static void drop_data(cleave_file *file) {
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
    cleave_file_abandon(file);
    file->has_temporary = false;
}

static int open_target(cleave_file *file) {
    file->replaces = stat(file->path, &file->old) == 0;
    if (!file->replaces && errno != ENOENT)
        return errno;
    if (file->replaces && S_ISDIR(file->old.st_mode))
        return EISDIR;
    bool is_descriptor = false;
    int error = find_target(file, &is_descriptor);
    if (error)
        return error;
    if (is_descriptor || (file->replaces && !S_ISREG(file->old.st_mode)))
        return open_directly(file, is_descriptor);
    if (file->replaces && faccessat(file->folder, file->name, W_OK, AT_EACCESS) != 0)
        return errno;
    file->access_list_size =
        getxattr(file->path, ACCESS_LIST, file->access_list, sizeof file->access_list);
    file->mode = file->replaces ? 0600 : 0666;
    file->fd = openat(file->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, file->mode);
    if (file->fd >= 0 && access(path_of(file->fd).text, F_OK) == 0)
        return 0;
    /* A named file could outlive the process, so for now it only proves the folder writable. */
    drop_data(file);
    error = take_temporary_name(file);
    drop_data(file);
    return error;
}

cleave_status cleave_file_begin(const char *path, cleave_file **result) {
    if (!path || !result)
        return FAIL(CLEAVE_ERR_INVALID, "starting a file needs a path and an output");
    cleave_file *file = calloc(1, sizeof *file + strlen(path) + 1);
    if (!file)
        return out_of_memory();
    file->fd = file->folder = -1;
    file->process = getpid();
    memcpy(file->path, path, strlen(path) + 1);
    int error = open_target(file);
    if (error) {
        cleave_file_end(file, CLEAVE_ERR_IO);
        return cannot_write(path, error);
    }
    *result = file;
    return CLEAVE_OK;
}

cleave_status cleave_file_write(cleave_file *file, const void *bytes, size_t size) {
    if (!file || (size > 0 && !bytes))
        return FAIL(CLEAVE_ERR_INVALID, "writing needs a file and bytes");
    if (is_parents(file))
        return fork_refuse();
    if (!file->error && file->fd < 0)
        file->error = take_temporary_name(file);
    bool has_muted = file_limit_mute();
    for (size_t done = 0; done < size && !file->error;) {
        ssize_t written = write(file->fd, (const char *)bytes + done, size - done);
        if (written > 0)
            done += (size_t)written;
        else if (written < 0 && errno == EAGAIN) /* a pipe that its owner made non-blocking */
            poll(&(struct pollfd){.fd = file->fd, .events = POLLOUT}, 1, -1);
        else if (written == 0 || errno != EINTR)
            file->error = written == 0 ? ENOSPC : errno;
    }
    file_limit_unmute(has_muted);
    return file->error ? cannot_write(file->path, file->error) : CLEAVE_OK;
}

bool file_is_written_directly(const cleave_file *file) {
    return file->folder < 0;
}

bool files_have_one_target(const cleave_file *a, const cleave_file *b) {
    struct stat first, second;
    return a->folder >= 0 && b->folder >= 0 && strcmp(a->name, b->name) == 0 &&
           fstat(a->folder, &first) == 0 && fstat(b->folder, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

cleave_status file_find_address(cleave_file *file, bool for_other_machines, file_address *address) {
    *address = (file_address){0};
    CLEAVE_TRY(cleave_file_write(file, NULL, 0));
    if (file->folder < 0)
        return CLEAVE_OK;
    struct stat about;
    if (for_other_machines && !file->has_temporary)
        file->error = take_temporary_name(file);
    if (file->error || fstat(file->fd, &about) != 0)
        return cannot_write(file->path, file->error ? file->error : errno);
    address->position = lseek(file->fd, 0, SEEK_CUR);
    address->inode = about.st_ino;
    if (!file->has_temporary) {
        snprintf(address->path, sizeof address->path, "/proc/%d/fd/%d", (int)getpid(), file->fd);
        return CLEAVE_OK;
    }
    size_t room = sizeof address->path - sizeof file->temporary - 1;
    ssize_t length = readlink(path_of(file->folder).text, address->path, room);
    if (length > 0)
        snprintf(address->path + length, sizeof file->temporary + 1, "/%s", file->temporary);
    return CLEAVE_OK;
}

/* The same path may be another file here, as in a container with process numbers of its own. */
int file_open_address(const file_address *address) {
    struct stat about;
    if (stat(address->path, &about) != 0 || !S_ISREG(about.st_mode) ||
        about.st_ino != address->inode)
        return -1;
    return open(address->path, O_WRONLY | O_CLOEXEC);
}

void file_withhold(cleave_file *file) {
    if (file)
        file->is_withheld = true;
}

cleave_status file_skip(cleave_file *file, int64_t size, int error) {
    if (!file->error)
        file->error = error ? error : lseek(file->fd, size, SEEK_CUR) < 0 ? errno : 0;
    return cleave_file_write(file, NULL, 0);
}

/* Only root can give a file away, and some file systems have no modes; neither is a failure. If
 * the group cannot be kept, its rights do not pass to another. */
static void inherit_permissions(const cleave_file *file) {
    bool same_group = fchown(file->fd, file->old.st_uid, file->old.st_gid) == 0 ||
                      fchown(file->fd, (uid_t)-1, file->old.st_gid) == 0;
    if (file->access_list_size > 0)
        fsetxattr(file->fd, ACCESS_LIST, file->access_list, (size_t)file->access_list_size, 0);
    else
        fremovexattr(file->fd, ACCESS_LIST);
    fchmod(file->fd, file->old.st_mode & (same_group ? 0777 : 0707));
}

static int commit(cleave_file *file) {
    if (file->replaces)
        inherit_permissions(file);
    if (!file->has_temporary) {
        /* A link cannot replace a file; only a rename can. */
        int error = link_as(file, file->name);
        if (error != EEXIST)
            return error;
        error = take_temporary_name(file);
        if (error)
            return error;
    }
    /* Network file systems report a full disk as late as this. */
    int fd = file->fd;
    file->fd = -1;
    if (close(fd) != 0 || renameat(file->folder, file->temporary, file->folder, file->name) != 0)
        return errno;
    file->has_temporary = false;
    return 0;
}

cleave_status cleave_file_end(cleave_file *file, cleave_status status) {
    if (!file)
        return status;
    if (status == CLEAVE_OK && !file->is_withheld)
        status = cleave_file_write(file, NULL, 0);
    int error = status == CLEAVE_OK && !file->is_withheld && file->folder >= 0 ? commit(file) : 0;
    if (error)
        status = cannot_write(file->path, error);
    drop_data(file);
    if (file->folder >= 0)
        close(file->folder);
    free(file);
    return status;
}

void cleave_file_abandon(const cleave_file *file) {
    if (file && file->has_temporary && !is_parents(file))
        unlinkat(file->folder, file->temporary, 0);
}

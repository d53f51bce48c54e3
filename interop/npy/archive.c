/* Finds and reads a member of a .npz archive. */
#include "interop/npy/archive.h"

#include "core/error.h"

#include <endian.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

#define SUFFIX ".npy"
#define SUFFIX_LENGTH (sizeof SUFFIX - 1)

/* Deflate spends at least two bits on 258 bytes. */
#define MOST_EXPANSION 1032

#define MOST_MEMBERS ((uint64_t)1 << 20)

/* Zip64's locator gives the offset of its end record, which counts the members. Only an end record
 * of the older kind and a comment may follow the locator. */
enum {
    LOCATOR_BYTES = 20,
    LOCATOR_OFFSET_AT = 8,
    END_COUNT_AT = 32,
    TAIL_BYTES = LOCATOR_BYTES + 22 + 65536
};

/* libzip sums what it has just read, so a step should stay in the cache. */
#define STEP_BYTES (256 * KIB)

struct npz_member {
    zip_t *archive;
    zip_file_t *file;
    int64_t size;
    bool is_compressed;

    pthread_mutex_t lock; /* over the file and what follows */
    int64_t position;
    bool is_checked;
    packed_error damage;
};

bool npz_is_archive(const char *bytes, int64_t available) {
    return available >= 4 && (memcmp(bytes, "PK\3\4", 4) == 0 || memcmp(bytes, "PK\5\6", 4) == 0);
}

static cleave_status damaged(const char *how) {
    return FAIL(CLEAVE_ERR_FORMAT, "the zip archive is damaged or truncated: %s", how);
}

static cleave_status library_error(zip_error_t *error) {
    int code = zip_error_code_zip(error);
    if (code == ZIP_ER_MEMORY)
        return out_of_memory();
    if (code == ZIP_ER_OPEN || code == ZIP_ER_READ)
        return FAIL(CLEAVE_ERR_IO, "%s", zip_error_strerror(error));
    return damaged(code == ZIP_ER_NOZIP ? "it lacks its directory" : zip_error_strerror(error));
}

/* The length of an array's name, or -1 for another member, such as those that macOS adds. */
static int array_name_length(const char *member) {
    size_t length = strlen(member);
    bool is_array = length >= SUFFIX_LENGTH &&
                    strcmp(member + length - SUFFIX_LENGTH, SUFFIX) == 0 &&
                    strstr(member, "__MACOSX/") != member;
    return is_array ? (int)(length - SUFFIX_LENGTH) : -1;
}

typedef struct listing {
    int64_t arrays, shown;
    char text[240];
} listing;

static void list_array(listing *list, const char *name, int length) {
    size_t used = strlen(list->text);
    if (list->shown == list->arrays++ && used + 64 < sizeof list->text)
        snprintf(list->text + used, sizeof list->text - used, "%s%.*s", list->shown++ ? ", " : "",
                 (int)min64(length, 60), name);
}

static cleave_status refuse_name(const listing *list, const char *name) {
    const char *more = list->shown < list->arrays ? ", ..." : "";
    if (list->arrays == 0)
        return FAIL(CLEAVE_ERR_FORMAT, "the zip archive holds no .npy file");
    if (name)
        return FAIL(CLEAVE_ERR_INVALID, "the archive has no array '%.60s', only: %s%s", name,
                    list->text, more);
    return FAIL(CLEAVE_ERR_INVALID,
                "the archive holds %" PRId64 " arrays; name one as FILE:NAME, from: %s%s",
                list->arrays, list->text, more);
}

/* As in NumPy, a member's whole name wins over one without its suffix, and a later one over an
 * earlier one. */
static cleave_status find_member(zip_t *archive, const char *name, zip_uint64_t *index) {
    listing list = {0};
    int64_t whole = -1, bare = -1;
    for (int64_t i = 0; i < zip_get_num_entries(archive, 0); i++) {
        const char *member = zip_get_name(archive, (zip_uint64_t)i, 0);
        if (!member)
            return library_error(zip_get_error(archive));
        whole = name && strcmp(member, name) == 0 ? i : whole;
        int length = array_name_length(member);
        if (length < 0)
            continue;
        list_array(&list, member, length);
        if (!name || (strncmp(member, name, (size_t)length) == 0 && name[length] == '\0'))
            bare = i;
    }
    if (name ? whole < 0 && bare < 0 : list.arrays != 1)
        return refuse_name(&list, name);
    *index = (zip_uint64_t)(whole >= 0 ? whole : bare);
    return CLEAVE_OK;
}

static cleave_status check_claims(const zip_stat_t *entry, uint64_t archive_size) {
    bool is_stored = entry->comp_method == ZIP_CM_STORE;
    if (entry->encryption_method != ZIP_EM_NONE)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "the array is encrypted");
    if (!is_stored && entry->comp_method != ZIP_CM_DEFLATE)
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "the array is compressed by zip's method %d, and not by deflate as in NumPy",
                    entry->comp_method);
    uint64_t packed = entry->comp_size < archive_size ? entry->comp_size : archive_size;
    if (entry->size > INT64_MAX ||
        (is_stored ? entry->size > packed : entry->size / MOST_EXPANSION > packed))
        return FAIL(CLEAVE_ERR_FORMAT,
                    "the archive is damaged: it claims %" PRIu64 " bytes, which %" PRIu64
                    " cannot hold",
                    (uint64_t)entry->size, packed);
    return CLEAVE_OK;
}

static uint64_t integer_at(const char *bytes) {
    uint64_t integer;
    memcpy(&integer, bytes, sizeof integer);
    return le64toh(integer);
}

static uint64_t members_claimed(int fd, const char *locator) {
    char end[END_COUNT_AT + sizeof(uint64_t)];
    off_t offset = (off_t)integer_at(locator + LOCATOR_OFFSET_AT);
    bool is_end = pread(fd, end, sizeof end, offset) == sizeof end && memcmp(end, "PK\6\6", 4) == 0;
    return is_end ? integer_at(end + END_COUNT_AT) : 0;
}

/* libzip has no limit of its own. It fills a table for each count that it finds near the end,
 * before it reads any entry, and a sparse file makes any count plausible. */
static cleave_status check_member_count(int fd, int64_t file_size) {
    char *tail = malloc(TAIL_BYTES);
    if (!tail)
        return out_of_memory();
    int64_t size = pread(fd, tail, TAIL_BYTES, max64(file_size - TAIL_BYTES, 0));
    uint64_t members = 0;
    for (int64_t at = 0; at + LOCATOR_BYTES <= size && members <= MOST_MEMBERS; at++)
        if (memcmp(tail + at, "PK\6\7", 4) == 0 &&
            __builtin_add_overflow(members, members_claimed(fd, tail + at), &members))
            members = UINT64_MAX;
    free(tail);
    if (members <= MOST_MEMBERS)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_UNSUPPORTED,
                "the archive claims %" PRIu64 " members, so it is damaged or over the limit of "
                "%" PRIu64,
                members, MOST_MEMBERS);
}

static cleave_status open_archive(const char *path, zip_t **archive) {
    int code;
    *archive = zip_open(path, ZIP_RDONLY, &code);
    if (*archive)
        return CLEAVE_OK;
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    cleave_status status = library_error(&error);
    zip_error_fini(&error);
    return status;
}

static cleave_status open_member(npz_member *member, int fd, const char *path, const char *name) {
    struct stat about;
    if (fstat(fd, &about) != 0 || !S_ISREG(about.st_mode))
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "a zip archive has its directory at the end, so it must be a regular file");
    zip_uint64_t index;
    zip_stat_t entry;
    CLEAVE_TRY(check_member_count(fd, about.st_size));
    CLEAVE_TRY(open_archive(path, &member->archive));
    CLEAVE_TRY(find_member(member->archive, name, &index));
    if (zip_stat_index(member->archive, index, 0, &entry) != 0)
        return library_error(zip_get_error(member->archive));
    CLEAVE_TRY(check_claims(&entry, (uint64_t)about.st_size));
    member->size = (int64_t)entry.size;
    member->is_compressed = entry.comp_method != ZIP_CM_STORE;
    member->file = zip_fopen_index(member->archive, index, 0);
    return member->file ? CLEAVE_OK : library_error(zip_get_error(member->archive));
}

cleave_status npz_open(int fd, const char *path, const char *name, npz_member **result) {
    npz_member *member = calloc(1, sizeof *member);
    if (!member)
        return out_of_memory();
    pthread_mutex_init(&member->lock, NULL);
    cleave_status status = open_member(member, fd, path, name);
    if (status == CLEAVE_OK)
        *result = member;
    else
        npz_close(member);
    return status;
}

void npz_close(npz_member *member) {
    if (!member)
        return;
    if (member->file)
        zip_fclose(member->file);
    if (member->archive)
        zip_discard(member->archive);
    pthread_mutex_destroy(&member->lock);
    free(member);
}

int64_t npz_size(const npz_member *member) {
    return member->size;
}

bool npz_is_compressed(const npz_member *member) {
    return member->is_compressed;
}

static cleave_status read_on(npz_member *member, char *bytes, int64_t size) {
    for (int64_t done = 0, got; done < size; done += got, member->position += got) {
        got = zip_fread(member->file, bytes + done, (zip_uint64_t)min64(size - done, STEP_BYTES));
        if (got < 0)
            return library_error(zip_file_get_error(member->file));
        if (got == 0)
            return damaged("the array is shorter than its directory says");
    }
    return CLEAVE_OK;
}

/* libzip compares the checksum when a read finds the end. */
static cleave_status check(npz_member *member) {
    if (member->is_checked)
        return CLEAVE_OK;
    char skipped[16 * KIB];
    while (member->position < member->size)
        CLEAVE_TRY(
            read_on(member, skipped, min64(member->size - member->position, sizeof skipped)));
    int64_t more = zip_fread(member->file, skipped, 1);
    if (more != 0)
        return more < 0 ? library_error(zip_file_get_error(member->file))
                        : damaged("the array is longer than its directory says");
    member->is_checked = true;
    return CLEAVE_OK;
}

static cleave_status read_at(npz_member *member, int64_t offset, char *bytes, int64_t size) {
    if (offset != member->position) {
        CLEAVE_TRY(check(member));
        if (zip_fseek(member->file, offset, SEEK_SET) != 0)
            return library_error(zip_file_get_error(member->file));
        member->position = offset;
    }
    return read_on(member, bytes, size);
}

static cleave_status lock(npz_member *member) {
    pthread_mutex_lock(&member->lock);
    return error_unpack(&member->damage);
}

static cleave_status unlock(npz_member *member, cleave_status status) {
    if (status != CLEAVE_OK)
        error_pack(status, &member->damage);
    pthread_mutex_unlock(&member->lock);
    return status;
}

cleave_status npz_read(npz_member *member, int64_t offset, char *bytes, int64_t size,
                       int64_t *done) {
    *done = max64(min64(size, member->size - offset), 0);
    cleave_status status = lock(member);
    return unlock(member, status == CLEAVE_OK ? read_at(member, offset, bytes, *done) : status);
}

cleave_status npz_check(npz_member *member) {
    cleave_status status = lock(member);
    return unlock(member, status == CLEAVE_OK ? check(member) : status);
}

void npz_trust(npz_member *member) {
    member->is_checked = true;
}

/* The bytes of one member of a .npz archive, through libzip. */
#ifndef CLEAVE_INTEROP_NPY_ARCHIVE_H
#define CLEAVE_INTEROP_NPY_ARCHIVE_H

#include <cleave/status.h>

typedef struct npz_member npz_member;

/* From a file's first bytes. */
bool npz_is_archive(const char *bytes, int64_t available);

/* Opens the array `name`, or with NULL the only one. `fd` is open on `path`, and stays the
 * caller's. A size that the archive's bytes could not expand to is refused here. */
cleave_status npz_open(int fd, const char *path, const char *name, npz_member **result);
void npz_close(npz_member *member); /* accepts NULL */

int64_t npz_size(const npz_member *member);

/* A compressed member is read from front to back. Any other may be read anywhere, by any thread. */
bool npz_is_compressed(const npz_member *member);

/* Gives fewer than `size` bytes only at the member's end. The checksum needs every byte in order,
 * so the first read out of order calls npz_check. */
cleave_status npz_read(npz_member *member, int64_t offset, char *bytes, int64_t size,
                       int64_t *done);

/* Reads on to the end and compares the checksum, once. Damage fails all later calls too. */
cleave_status npz_check(npz_member *member);

/* For when another process checks the member. */
void npz_trust(npz_member *member);

#endif

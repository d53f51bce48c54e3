/* More about a file that is being made, and letting other processes write parts of it. */
#ifndef CLEAVE_CORE_FILE_H
#define CLEAVE_CORE_FILE_H

#include <cleave/file.h>

#include <limits.h>

/* Whether it is a pipe, a device or an open descriptor, and so replaces nothing. */
bool file_is_written_directly(const cleave_file *file);

/* Whether committing one would replace the other. */
bool files_have_one_target(const cleave_file *a, const cleave_file *b);

/* Plain bytes, for another process. */
typedef struct file_address {
    int64_t position; /* at which the next write would go */
    uint64_t inode;
    char path[PATH_MAX]; /* empty for what can only be written in order, such as a pipe */
} file_address;

/* Data without a name can be reached from this machine only, so for others it gets a hidden one. */
cleave_status file_find_address(cleave_file *file, bool for_other_machines, file_address *address);

/* Gives a descriptor to write with and close, or -1 if the file cannot be reached from here. */
int file_open_address(const file_address *address);

/* The file is never committed, and its end still succeeds. Accepts NULL. */
void file_withhold(cleave_file *file);

/* Moves past `size` bytes that have been written through the address, or with an errno, notes that
 * they have not. */
cleave_status file_skip(cleave_file *file, int64_t size, int error);

#endif

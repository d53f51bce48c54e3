/* Reads and fills the public structs of any version. */
#include "core/options.h"

#include <string.h>

static cleave_status declared_size(const void *options, const char *what, size_t *size) {
    memcpy(size, options, sizeof *size);
    if (*size < sizeof *size || *size > 64 * KIB)
        return FAIL(CLEAVE_ERR_INVALID, "the size member of a %s is %zu; set it to sizeof(%s)",
                    what, *size, what);
    return CLEAVE_OK;
}

cleave_status reserved_check(const int64_t *words, int count, const char *what) {
    for (int i = 0; i < count; i++)
        if (words[i] != 0)
            return FAIL(CLEAVE_ERR_UNSUPPORTED,
                        "a %s has a reserved member that is not zero: it was left uninitialised, "
                        "or is an option newer than Cleave %s",
                        what, cleave_version());
    return CLEAVE_OK;
}

cleave_status options_read(void *ours, size_t our_size, const void *theirs, const char *what) {
    size_t size = 0;
    if (theirs)
        CLEAVE_TRY(declared_size(theirs, what, &size));
    for (size_t at = our_size; at < size; at++)
        if (((const char *)theirs)[at] != 0)
            return FAIL(CLEAVE_ERR_UNSUPPORTED, "a %s uses an option newer than Cleave %s", what,
                        cleave_version());
    if (size < our_size)
        memset((char *)ours + size, 0, our_size - size);
    if (theirs)
        memcpy(ours, theirs, size < our_size ? size : our_size);
    memcpy(ours, &our_size, sizeof our_size);
    return CLEAVE_OK;
}

cleave_status options_write(void *theirs, const void *ours, size_t our_size, const char *what) {
    size_t size;
    if (!theirs)
        return FAIL(CLEAVE_ERR_INVALID, "the %s to fill is NULL", what);
    CLEAVE_TRY(declared_size(theirs, what, &size));
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    memcpy(theirs, &size, sizeof size);
    return CLEAVE_OK;
}

cleave_status keywords_check(const cleave_options *options, unsigned taken) {
    const struct {
        unsigned bit;
        bool is_given;
        const char *name;
    } keywords[] = {{TAKES_KEEP_DIMS, options->keep_dims, "keep_dims"},
                    {TAKES_EXCLUSIVE, options->exclusive, "exclusive"},
                    {TAKES_DESCENDING, options->descending, "descending"},
                    {TAKES_RIGHT, options->right, "right"},
                    {TAKES_CORRECTION, options->correction != 0, "correction"},
                    {TAKES_SEED_ARRAY, options->seed_array != NULL, "seed_array"}};
    for (int i = 0; i < COUNT_OF(keywords); i++)
        if (keywords[i].is_given && !(taken & keywords[i].bit))
            return FAIL(CLEAVE_ERR_INVALID, "this call does not take the option `%s`",
                        keywords[i].name);
    return CLEAVE_OK;
}

cleave_options without_keywords(cleave_options options) {
    const size_t first = offsetof(cleave_options, keep_dims);
    memset((char *)&options + first, 0, sizeof options - first);
    return options;
}

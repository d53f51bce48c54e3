/* Exchange through Arrow's C device interface. The structs are only declared here: take them from
 * Arrow's headers, or from cleave/arrow_abi.h. */
#ifndef CLEAVE_ARROW_H
#define CLEAVE_ARROW_H

#include <cleave/exchange.h>

struct ArrowSchema;
struct ArrowDeviceArray;
struct ArrowDeviceArrayStream;

/* A column of a table. Axis 0 counts rows, and further axes are fixed-size lists. A view without
 * axes is one row. */
typedef struct cleave_column {
    const char *name; /* NULL for a column that stands alone, outside any struct */
    cleave_view values;
    /* Booleans of the same shape, false where a value is null. A zeroed view if none is. */
    cleave_view mask;
} cleave_column;

/* Exports one column without a name as it is, or named columns of one length as a struct, as
 * exchange.h describes. The caller releases the schema and the array, each by its own callback.
 *
 * Contiguous views are not copied. Other views, the fields of records, booleans and masks are.
 * NaT becomes a null. M8[D] is copied to date32, and the call waits for its values even on a GPU.
 * Fails with CLEAVE_ERR_UNSUPPORTED for a type that Arrow lacks, or a date beyond 32 bits. */
CLEAVE_API cleave_status cleave_arrow_export(const cleave_column *columns, int count,
                                             const cleave_export_options *options,
                                             struct ArrowSchema *schema,
                                             struct ArrowDeviceArray *array);

/* The same as a stream: a chunk for each run of rows in one partition of the first column, by
 * default at that partition's home. All chunks are exported now, and each outlives the stream. */
CLEAVE_API cleave_status cleave_arrow_export_stream(const cleave_column *columns, int count,
                                                    const cleave_export_options *options,
                                                    struct ArrowDeviceArrayStream *stream);

/* The columns that an import gives. */
typedef struct cleave_table {
    cleave_column *columns;
    int count;
} cleave_table;

/* Makes read-only arrays in the memory of `array`: one column, or one for each field of a struct,
 * with nested names joined as "p.x". Tasks that use them wait for its sync_event. Booleans, masks
 * and misaligned values are copied, as are times that have 32 bits or nulls, which become NaT. A
 * dictionary-encoded column gives its codes. The call blocks only for a dictionary of strings, as
 * cleave_read does. Any thread may make it. The caller destroys the table.
 *
 * The schema stays the caller's. The array is moved out of the caller's struct, even if the call
 * fails, and released once, from any thread, when nothing uses its memory. Fails with
 * CLEAVE_ERR_FORMAT if either is malformed, and with CLEAVE_ERR_UNSUPPORTED for a type or device
 * that the runtime lacks. */
CLEAVE_API cleave_status cleave_arrow_import(cleave_runtime *runtime,
                                             const struct ArrowSchema *schema,
                                             struct ArrowDeviceArray *array, cleave_table *table);

/* What cleave_arrow_import_with is to import. */
typedef struct cleave_import_options {
    size_t size;
    /* The names of the columns to import, in the table's order, and then NULL. A struct's name
     * stands for all its fields. The other columns are not looked at. Default: all. */
    const char *const *columns;
    /* Across ranks, each brings its own rows, and they become the slabs (slab.h) of one table. The
     * call is then collective and blocking, and refuses columns with dictionaries. */
    int64_t slab;
} cleave_import_options;

/* A cleave_import_options with its size and the given members. */
#define CLEAVE_IMPORT(...)                                                                         \
    ((cleave_import_options){.size = sizeof(cleave_import_options), __VA_ARGS__})

/* cleave_arrow_import with options, which may be NULL. A name that no column has is
 * CLEAVE_ERR_INVALID. */
CLEAVE_API cleave_status cleave_arrow_import_with(cleave_runtime *runtime,
                                                  const struct ArrowSchema *schema,
                                                  struct ArrowDeviceArray *array,
                                                  const cleave_import_options *options,
                                                  cleave_table *table);

/* What the codes in a column of an imported table stand for, or NULL if it has no dictionary or
 * there is no such column. Code i means row i. It has one column without a name, unless its values
 * are structs; strings come as S<n>, padded to the longest. It belongs to `table` and is destroyed
 * with it. Any thread may ask, and the call does not block. */
CLEAVE_API const cleave_table *cleave_table_dictionary(const cleave_table *table, int column);

/* Destroys the names and arrays of an imported table, and zeroes it. To keep an array, copy its
 * view and zero it in the table first. Accepts NULL. Call it before the runtime is destroyed. */
CLEAVE_API void cleave_table_destroy(cleave_table *table);

#endif

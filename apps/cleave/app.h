/* The frame of the `cleave` command, as its applications see it.
 *
 * An application is one file, commands/NAME.c, that defines `const app_command NAME_command`; see
 * commands/slice.c. It may bring NAME.cu, more sources in a folder NAME/, and NAME.cmake, which
 * adds its dependencies with target_link_libraries(cleave_command_objects PUBLIC ...).
 *
 * The frame checks the command line, opens the outputs and starts the runtime before `run`.
 * Afterwards it waits for every task and frees the runtime with its arrays. If all went well it
 * commits the outputs; if not, it prints cleave_error_message() as the one line of error. */
#ifndef CLEAVE_APP_H
#define CLEAVE_APP_H

#include <cleave/cleave.h>
#include <cleave/npy.h>

#define APP_MAX_PARAMETERS 12
#define APP_MAX_NAMED_INPUTS 32

/* For the `cuda` variant of an application's kernel. */
#ifdef CLEAVE_WITH_CUDA
#define APP_IF_CUDA(function) function
#else
#define APP_IF_CUDA(function) NULL
#endif

typedef enum app_kind {
    APP_TEXT,
    APP_FORMULA, /* a first argument that may begin with a minus and a letter */
    APP_FLAG,
    APP_INTEGER,      /* from `minimum` to `maximum`, if that is not 0 */
    APP_SIZE,         /* likewise, and may end in K, M, G or T */
    APP_CHOICE,       /* one of `choices` */
    APP_INPUT,        /* a file that is required, unless --size takes the place of all inputs */
    APP_NAMED_INPUTS, /* all further arguments; each NAME=FILE becomes an input of that name */
    APP_OUTPUT        /* a file that the frame begins and commits; never required with --size */
} app_kind;

typedef struct app_parameter {
    const char *name; /* "--steps" for an option; "DATA" for an argument, which is required */
    app_kind kind;
    const char *value; /* an option's value in the help: "N" */
    const char *help;
    bool required;
    const char *fallback; /* the default, as it would be typed */
    int64_t minimum, maximum;
    const char *choices; /* "sum prod min" */
} app_parameter;

#define APP_RESULT(is_required)                                                                    \
    { "-o", APP_OUTPUT, "OUT", "the .npy file to write", is_required }

typedef struct app {
    cleave_runtime *runtime;
    cleave_layout layout;   /* for new arrays: holds --parts */
    cleave_options options; /* for operations: holds --no-plan-cache */
    bool generates;         /* --size was given: make up the inputs */
    bool checks;            /* and check the result, unless this is a dry run, which has none */
    int64_t size;
    uint64_t seed;
    int64_t repeat;
} app;

typedef struct app_command {
    const char *name;
    const char *summary;                          /* one short line, in lower case */
    const char *details;                          /* optional lines for --help */
    app_parameter parameters[APP_MAX_PARAMETERS]; /* its own; the common options come free */
    cleave_status (*run)(app *a);
} app_command;

/* A declared parameter, by name. One that is absent gives its fallback, else NULL or 0. */
bool app_given(const app *a, const char *name);
const char *app_text(const app *a, const char *name);
int64_t app_integer(const app *a, const char *name); /* of a choice, its position in the list */

/* Like cleave_fail, for wrong usage: the exit status will be 2. */
cleave_status app_usage(app *a, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Loads the array that an input parameter names, with a->layout. */
cleave_status app_load(app *a, const char *name, cleave_view *array);

/* The name of one of the APP_NAMED_INPUTS, from 0, or NULL past the last. */
const char *app_input_name(const app *a, int position);

/* Sends an input's partitions to their homes, so that timing starts with it in place. */
cleave_status app_place(app *a, cleave_view view);

/* Runs `operation` once and then --repeat more times, each time from an idle runtime until every
 * task is done, and keeps the median, which in a dry run is NaN. `reset` may be NULL; it runs
 * untimed before each repeat, for an operation that changes its own inputs. */
typedef cleave_status (*app_step)(app *a, void *context);
cleave_status app_time(app *a, app_step operation, app_step reset, void *context);

/* For an application that times itself: the seconds that are reported. */
void app_set_seconds(app *a, double seconds);
double app_seconds(const app *a);
double app_now(void);

/* Writes the result to -o, if that was given. */
cleave_status app_save(app *a, cleave_view result);

/* The file behind an output parameter, or NULL if it was not given or this is not rank 0. The
 * frame ends it. */
cleave_file *app_output(const app *a, const char *name);

/* Prints results to stdout, on rank 0. The frame notices if that fails. */
void app_print(app *a, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Says what was checked, such as "1000 rows match a serial loop". The frame prints it with the time
 * and the bytes moved. A failed check is an ordinary failure: return cleave_fail(...). */
void app_checked(app *a, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds a number to --stats, or replaces it. The name must be static. */
void app_statistic(app *a, const char *name, double value);

/* The same, possibly as true or false. A NaN is always null. */
typedef enum app_notation {
    APP_NUMBER,
    APP_TRUTH
} app_notation;
void app_statistic_as(app *a, const char *name, app_notation notation, double value);

/* Moves the progress bar. `phase` must be static; a `total` of 0 means unknown. Any thread. */
void app_progress(const char *phase, int64_t done, int64_t total);

/* The `position`th of the random numbers that --seed chooses: 64 bits, or uniform in [0, 1). */
uint64_t app_random(const app *a, uint64_t position);
double app_uniform(const app *a, uint64_t position);

/* "1.5 MiB". */
typedef struct app_amount {
    char text[24];
} app_amount;
app_amount app_bytes(int64_t bytes);

#endif

/* The command line, checked against what a command declares. */
#ifndef CLEAVE_APP_ARGUMENTS_H
#define CLEAVE_APP_ARGUMENTS_H

#include "app.h"

/* Ends with NULL. The build generates it from the names of the files in commands/. */
extern const app_command *const app_commands[];

/* Ends with a nameless one. */
extern const app_parameter common_parameters[];

#define MAX_SETTINGS (APP_MAX_PARAMETERS + APP_MAX_NAMED_INPUTS + 20)
#define MAX_NAME_BYTES 63

typedef struct setting {
    const app_parameter *parameter;
    bool given;
    const char *text;
    int64_t integer;
} setting;

typedef struct arguments {
    const app_command *command; /* NULL only beside --help or --version */
    setting settings[MAX_SETTINGS];
    int count;
    app_parameter named[APP_MAX_NAMED_INPUTS]; /* the inputs that the command line declares */
    char names[APP_MAX_NAMED_INPUTS][MAX_NAME_BYTES + 1];
    int named_count;
} arguments;

/* Any failure is wrong usage. Parsing stops at --help or --version. */
cleave_status arguments_parse(int argc, char **argv, arguments *parsed);

/* An undeclared name gives a setting that is absent. */
const setting *arguments_get(const arguments *parsed, const char *name);

static inline bool is_option(const app_parameter *parameter) {
    return parameter->name[0] == '-';
}

int parameter_count(const app_command *command);
bool takes_inputs(const app_command *command);

/* To stdout: one command's help, or for NULL the overview. */
void print_help(const app_command *command);

#endif

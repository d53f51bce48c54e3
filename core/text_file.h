/* Buffered text for a cleave_file. Writing goes on after a failure, and the end reports it. */
#ifndef CLEAVE_CORE_TEXT_FILE_H
#define CLEAVE_CORE_TEXT_FILE_H

#include <cleave/file.h>

typedef struct text_file {
    cleave_file *file;
    cleave_status status;
    size_t used;
    char buffer[16384];
} text_file;

/* For at most 1,000 bytes at a time. */
void text_print(text_file *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Any bytes as a JSON string, with its quotes. What is not UTF-8 becomes U+FFFD. */
void text_json_string(text_file *out, const char *text);

/* With enough digits to be read back exactly, whatever the locale; null if it is not finite. */
void text_json_number(text_file *out, double number);

cleave_status text_flush(text_file *out);

#endif

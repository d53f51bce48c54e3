/* Recognises missing values. */
#include "csv_missing.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* None ends in a digit, which spares numbers the search. */
static const char usual_words[] = "NA,<NA>,N/A,NULL,None,NaT,"       /* R, pandas, databases */
                                  "#N/A,#N/A N/A,#NA,#NV,#N/D,#N/B," /* spreadsheets */
                                  "1.#IND,-1.#IND,1.#QNAN,-1.#QNAN"; /* Microsoft's printf */

typedef struct word {
    const char *text;
    size_t size;
} word;

/* Leaves out the spaces around it. The list becomes NULL after its last word. */
static word take_word(const char **list) {
    word next = {*list + strspn(*list, " ")};
    next.size = strcspn(next.text, ",");
    *list = next.text[next.size] == ',' ? next.text + next.size + 1 : NULL;
    while (next.size > 0 && next.text[next.size - 1] == ' ')
        next.size--;
    return next;
}

static bool is_listed(const char *cell, size_t size, const char *list) {
    while (list) {
        word next = take_word(&list);
        if (next.size == size && strncasecmp(next.text, cell, size) == 0)
            return true;
    }
    return false;
}

bool csv_is_missing(const char *cell, size_t size, const char *more) {
    return size == 0 || is_listed(cell, size, more) ||
           (!isdigit((unsigned char)cell[size - 1]) && is_listed(cell, size, usual_words));
}

void csv_blank_out_numbers(double *values, size_t count, const char *more) {
    while (more) {
        word next = take_word(&more);
        char *end;
        double number = strtod(next.text, &end);
        if (next.size == 0 || end != next.text + next.size)
            continue;
        for (size_t i = 0; i < count; i++)
            values[i] = values[i] == number ? NAN : values[i];
    }
}

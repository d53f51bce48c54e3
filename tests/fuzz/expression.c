/* A text is refused with a position inside it, or parses to nodes that leave one value. Written
 * out again with every bracket, those parse to the same nodes. */
#include "ops/expression/syntax.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void check_refusal(cleave_status status, size_t length) {
    static const char lead[] = "at position ";
    const char *message = cleave_error_message();
    REQUIRE(status == CLEAVE_ERR_INVALID || status == CLEAVE_ERR_UNSUPPORTED);
    REQUIRE(strncmp(message, lead, strlen(lead)) == 0 && !strchr(message, '\n'));
    const long position = strtol(message + strlen(lead), NULL, 10);
    REQUIRE(position >= 1 && (size_t)position <= length + 1);
}

static void check_nodes(const syntax *parsed, size_t length) {
    int values = 0;
    for (const syntax_node *n = parsed->nodes; n < parsed->nodes + parsed->node_count; n++) {
        REQUIRE(n->token.length > 0 && (size_t)(n->token.position + n->token.length) <= length);
        REQUIRE(n->operands >= 0 && n->operands <= values);
        values += 1 - n->operands;
    }
    REQUIRE(values == 1 && parsed->reduction.axis_count <= CLEAVE_MAX_DIMS);
}

/* The first node of the value that `last` makes. */
static const syntax_node *start_of(const syntax_node *last) {
    for (int missing = last->operands; missing > 0; missing += last->operands - 1)
        last--;
    return last;
}

static void write_value(FILE *out, const char *text, const syntax_node *node) {
    const char *spelling = text + node->token.position;
    const bool is_infix = node->operator_function && node->operands == 2;
    fprintf(out, "(%.*s%s", is_infix ? 0 : node->token.length, spelling, node->is_call ? "(" : "");
    for (int k = 0; k < node->operands; k++) {
        const syntax_node *operand = node - 1;
        for (int later = k + 1; later < node->operands; later++)
            operand = start_of(operand) - 1;
        if (k > 0)
            fprintf(out, "%.*s", is_infix ? node->token.length : 1, is_infix ? spelling : ",");
        write_value(out, text, operand);
    }
    fputs(node->is_call ? "))" : ")", out);
}

static void check_rewritten(const syntax *parsed) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    write_value(out, parsed->text, &parsed->nodes[parsed->node_count - 1]);
    fclose(out);
    syntax again;
    const cleave_status status = syntax_parse(&again, text);
    REQUIRE(status == CLEAVE_OK || status == CLEAVE_ERR_UNSUPPORTED); /* the brackets count */
    if (status == CLEAVE_OK) {
        REQUIRE(again.node_count == parsed->node_count);
        for (int i = 0; i < again.node_count; i++) {
            const syntax_node *a = &parsed->nodes[i], *b = &again.nodes[i];
            REQUIRE(a->operator_function == b->operator_function && a->operands == b->operands &&
                    a->token.kind == b->token.kind && a->token.integer == b->token.integer);
        }
        syntax_free(&again);
    }
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    syntax parsed;
    const cleave_status status = syntax_parse(&parsed, text);
    if (status == CLEAVE_OK) {
        check_nodes(&parsed, strlen(text));
        check_rewritten(&parsed);
        syntax_free(&parsed);
    } else {
        check_refusal(status, strlen(text));
    }
    free(text);
    return 0;
}

/* Cuts a module's text into tokens, and finds its functions and variables. */
#include "tests/double/ptx/syntax.h"

#include "tests/double/ptx/operation.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace cuda_double::ptx {

namespace {

[[noreturn]] void refuse(const char *wanted, token found) {
    violation("unsupported", "PTX has '%.*s' where the double expects %s", int(found.size()),
              found.data(), wanted);
}

bool is_in_word(char c) {
    return isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '$' || c == '%' || c == '.';
}

size_t end_of(std::string_view text, std::string_view closer, size_t from) {
    size_t found = text.find(closer, from);
    return found == text.npos ? text.size() : found + closer.size();
}

size_t word_length(std::string_view text) {
    size_t length = 0;
    while (length < text.size() && (is_in_word(text[length]) || text.substr(length, 2) == "::"))
        length += text[length] == ':' ? 2 : 1;
    return length;
}

/* Drops comments, and the directives for debuggers, which end with their line. */
std::vector<token> tokenise(std::string_view text) {
    std::vector<token> tokens;
    while (!text.empty()) {
        token next = text.substr(0, std::max<size_t>(word_length(text), 1));
        size_t skipped = 0;
        if (isspace(static_cast<unsigned char>(text[0])))
            skipped = 1;
        else if (text.substr(0, 2) == "//" || next == ".loc" || next == ".file")
            skipped = end_of(text, "\n", 0);
        else if (text.substr(0, 2) == "/*")
            skipped = end_of(text, "*/", 2);
        else if (next == "\"")
            skipped = end_of(text, "\"", 1);
        else
            tokens.push_back(next);
        text.remove_prefix(skipped ? skipped : next.size());
    }
    return tokens;
}

size_t take_size(cursor &c) {
    return size_t(take_literal(c, {'u', 64}));
}

void read_function(module &m, cursor &c) {
    function f;
    f.is_kernel = c.take() == ".entry";
    if (c.accept("("))
        f.results = c.until(")");
    token name = c.take();
    if (c.accept("("))
        f.parameters = c.until(")");
    f.directives = {c.at, c.at};
    while (c.peek() != "{" && c.peek() != ";")
        c.take();
    f.directives.end = c.at;
    if (c.take() == ";")
        return;
    f.body = c.until("}");
    m.functions[name] = f;
}

void read_variable(module &m, cursor &c) {
    declaration declared = take_declaration(c);
    c.accept("=");
    m.variables[declared.name] = {declared, c.until(";")};
}

} // namespace

token cursor::take() {
    if (done())
        refuse("more", "");
    return *at++;
}

bool cursor::accept(token wanted) {
    bool is_next = peek() == wanted;
    at += is_next;
    return is_next;
}

void cursor::expect(token wanted) {
    if (!accept(wanted))
        refuse(std::string(wanted).c_str(), peek());
}

cursor cursor::until(token last) {
    token opener = last == "}" ? "{" : "";
    const token *first = at;
    for (int depth = 1; depth > 0;) {
        token t = take();
        depth += (t == opener) - (t == last);
    }
    return {first, at - 1};
}

type type_named(token name) {
    static const std::map<token, type> types = {
        {"pred", {'p', 1}}, {"b8", {'b', 8}},           {"b16", {'b', 16}},
        {"b32", {'b', 32}}, {"b64", {'b', 64}},         {"u8", {'u', 8}},
        {"u16", {'u', 16}}, {"u32", {'u', 32}},         {"u64", {'u', 64}},
        {"s8", {'s', 8}},   {"s16", {'s', 16}},         {"s32", {'s', 32}},
        {"s64", {'s', 64}}, {"f16", {'f', 16}},         {"f32", {'f', 32}},
        {"f64", {'f', 64}}, {"f16x2", {'f', 16, true}}, {"bf16x2", {'h', 16, true}},
        {"bf16", {'h', 16}}};
    auto found = types.find(name);
    return found == types.end() ? type() : found->second;
}

bool is_number(token t) {
    return t == "-" || (!t.empty() && isdigit(static_cast<unsigned char>(t[0])));
}

uint64_t take_literal(cursor &c, type of) {
    bool is_negative = c.accept("-");
    if (!is_number(c.peek()))
        refuse("a number", c.peek());
    std::string text(c.take());
    char prefix = text.size() > 1 && text[0] == '0' ? char(tolower(text[1])) : '\0';
    double real;
    if (prefix == 'f' || prefix == 'd') {
        uint64_t bits = strtoull(text.c_str() + 2, nullptr, 16);
        if (!is_negative && (!of.is_float() || (prefix == 'f') == (of.bits == 32)))
            return bits;
        real = prefix == 'f' ? from_bits<float>(bits) : from_bits<double>(bits);
    } else if (text.find('.') != text.npos) {
        real = strtod(text.c_str(), nullptr);
    } else {
        uint64_t whole = prefix == 'b' ? strtoull(text.c_str() + 2, nullptr, 2)
                                       : strtoull(text.c_str(), nullptr, 0);
        return is_negative ? 0 - whole : whole;
    }
    real = is_negative ? -real : real;
    return of.bits == 32 ? to_bits(float(real)) : to_bits(real);
}

declaration take_declaration(cursor &c) {
    declaration d;
    d.space = c.take();
    bool is_pointer = false; /* whose .align is that of what it points to */
    while (c.peek().substr(0, 1) == ".") {
        token attribute = c.take().substr(1);
        is_pointer |= attribute.substr(0, 3) == "ptr";
        if (is_number(c.peek())) {
            size_t alignment = take_size(c);
            d.alignment = is_pointer ? d.alignment : alignment;
        } else if (type_named(attribute).kind) {
            d.element = type_named(attribute);
        }
    }
    d.name = c.take();
    d.bytes = d.element.bits / 8;
    d.alignment = std::max(d.alignment, d.bytes);
    while (c.accept("[")) {
        d.bytes *= c.peek() == "]" ? 0 : take_size(c);
        c.expect("]");
    }
    return d;
}

window window_of(variable &v) {
    const size_t bytes = v.declared.bytes, alignment = v.declared.alignment;
    if (v.storage.empty())
        v.storage.resize((bytes + alignment) / sizeof(std::max_align_t) + 1);
    auto *data = reinterpret_cast<char *>(v.storage.data());
    data += (0 - uintptr_t(data)) % alignment;
    const size_t element_bytes = v.declared.element.bits / 8;
    for (size_t at = 0; !v.initialiser.done() && at < bytes;) {
        if (v.initialiser.accept("{") || v.initialiser.accept("}") || v.initialiser.accept(","))
            continue;
        uint64_t bits = take_literal(v.initialiser, v.declared.element);
        memcpy(data + at, &bits, element_bytes);
        at += element_bytes;
    }
    v.initialiser = {};
    return {uintptr_t(data), uintptr_t(data) + bytes, data, place::module,
            v.declared.space == ".global"};
}

std::shared_ptr<module> read_module(std::string text) {
    auto m = std::make_shared<module>();
    m->text = std::move(text);
    m->tokens = tokenise(m->text);
    for (cursor c = {m->tokens.data(), m->tokens.data() + m->tokens.size()}; !c.done();) {
        token next = c.peek();
        if (next == ".entry" || next == ".func")
            read_function(*m, c);
        else if (next == ".global" || next == ".const" || next == ".shared")
            read_variable(*m, c);
        else if (c.take() == ".target")
            m->architecture = int(strtol(c.take().data() + strlen("sm_"), nullptr, 10));
    }
    return m;
}

} // namespace cuda_double::ptx

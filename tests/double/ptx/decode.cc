/* Turns a kernel's text into a program: names become registers, constants and addresses, and each
 * call becomes the callee's body. An instruction that is not known fails only if it is reached. */
#include "tests/double/ptx/operation.h"

#include <deque>

namespace cuda_double::ptx {

namespace {

constexpr int deepest_call = 32;
constexpr size_t dynamic_shared_alignment = 128;

struct symbol {
    operand value; /* for a variable, its address */
    space home = space::generic;
};

struct scope {
    std::map<token, symbol> symbols = {};
    std::map<token, int> labels = {};
    std::map<token, cursor> label_tables = {};
    std::vector<std::pair<size_t, token>> jumps = {}; /* whose labels are still to be found */
};

size_t reserve(size_t &used, size_t bytes, size_t alignment) {
    size_t offset = (used + alignment - 1) / alignment * alignment;
    used = offset + bytes;
    return offset;
}

void refuse_instruction(const instruction &i, warp &w, lane_mask) {
    bool is_trap = i.name == "trap" || i.name == "__assertfail";
    violation(is_trap ? "kernel" : "unsupported", "%s reached %.*s%s", w.home->launched.name,
              int(i.name.size()), i.name.data(), is_trap ? "" : ", which the double does not know");
}

class decoder {
  public:
    decoder(module &from, kernel &k, program &p) : m(from), entry(k), code(p) {}

    void decode_kernel(function f) {
        scopes.emplace_back();
        declare_special_registers();
        for (; !f.parameters.done(); f.parameters.accept(",")) {
            declaration d = take_declaration(f.parameters);
            size_t offset = reserve(entry.parameter_bytes, d.bytes, d.alignment);
            entry.parameters.push_back({offset, d.bytes});
            scopes.back().symbols[d.name] = {constant(offset), space::parameter};
        }
        read_thread_limit(f.directives);
        dynamic_shared = new_constant({});
        decode_scope(f.body, {});
        code.instructions.emplace_back().kind = flow::finish;
        code.dynamic_shared_offset = entry.shared_bytes;
        reserve(code.dynamic_shared_offset, 0, dynamic_shared_alignment);
        code.constants[~dynamic_shared].fill(code.dynamic_shared_offset);
    }

  private:
    operand new_constant(const lanes &values) {
        code.constants.push_back(values);
        return ~operand(code.constants.size() - 1);
    }

    operand constant(uint64_t bits) {
        auto [known, is_new] = constants.try_emplace(bits);
        if (is_new) {
            known->second = new_constant({});
            code.constants.back().fill(bits);
        }
        return known->second;
    }

    void declare_special_registers() {
        auto &symbols = scopes.back().symbols;
        operand next = reg_tid;
        for (token name :
             {"%tid.x", "%tid.y", "%tid.z", "%ntid.x", "%ntid.y", "%ntid.z", "%ctaid.x", "%ctaid.y",
              "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%warpid", "%dynamic_smem_size"})
            symbols[name] = {next++};
        symbols["_"] = {reg_sink};
        symbols["WARP_SZ"] = {constant(warp_lanes)};
        auto by_lane = [&](token name, auto value_of) {
            lanes values;
            for (unsigned lane = 0; lane < warp_lanes; lane++)
                values[lane] = value_of(lane);
            symbols[name] = {new_constant(values)};
        };
        by_lane("%laneid", [](unsigned lane) { return lane; });
        by_lane("%lanemask_eq", [](unsigned lane) { return 1u << lane; });
        by_lane("%lanemask_ge", [](unsigned lane) { return all_lanes << lane; });
        by_lane("%lanemask_gt", [](unsigned lane) { return all_lanes << lane << 1; });
        by_lane("%lanemask_lt", [](unsigned lane) { return ~(all_lanes << lane); });
        by_lane("%lanemask_le", [](unsigned lane) { return ~(all_lanes << lane << 1); });
    }

    void read_thread_limit(cursor c) {
        while (!c.done()) {
            token directive = c.take();
            if (directive != ".maxntid" && directive != ".reqntid")
                continue;
            entry.most_threads = 1;
            do
                entry.most_threads *= unsigned(take_literal(c, {'u', 32}));
            while (c.accept(","));
        }
    }

    /* The parameters of functions other than the kernel live in local memory. */
    symbol place_variable(const declaration &d) {
        if (d.space != ".shared")
            return {constant(reserve(entry.local_bytes, d.bytes, d.alignment)), space::local};
        if (d.bytes == 0)
            return {dynamic_shared, space::shared};
        return {constant(reserve(entry.shared_bytes, d.bytes, d.alignment)), space::shared};
    }

    void declare(cursor c) {
        declaration d = take_declaration(c);
        auto &symbols = scopes.back().symbols;
        if (d.space != ".reg") {
            symbols[d.name] = place_variable(d);
        } else if (c.accept("<")) {
            for (uint64_t n = take_literal(c, {'u', 32}); n-- > 0;)
                symbols[names.emplace_back(std::string(d.name) + std::to_string(n))] = {
                    code.register_count++};
        } else {
            symbols[d.name] = {code.register_count++};
            while (c.accept(","))
                symbols[c.take()] = {code.register_count++};
        }
    }

    const symbol *look_up(token name) {
        for (auto s = scopes.rbegin(); s != scopes.rend(); ++s)
            if (auto found = s->symbols.find(name); found != s->symbols.end())
                return &found->second;
        auto found = m.variables.find(name);
        if (found == m.variables.end())
            return nullptr;
        symbol &placed = scopes.front().symbols[name];
        if (found->second.declared.space == ".shared")
            placed = place_variable(found->second.declared);
        else
            placed = {constant(code.variables.emplace_back(window_of(found->second)).begin)};
        return &placed;
    }

    symbol take_value(cursor &c, type of) {
        if (is_number(c.peek())) {
            uint64_t bits = take_literal(c, of);
            return {constant(of.kind == 'p' && bits ? all_lanes : bits)};
        }
        const symbol *found = look_up(c.take());
        is_understood &= found != nullptr;
        return found ? *found : symbol{reg_sink};
    }

    /* One operand, which may be an address, a vector, or a value with a predicate. */
    void take_operand(cursor &c, type of, instruction &i, operand *list, uint8_t &count) {
        bool is_address = c.accept("["), is_vector = c.accept("{");
        i.predicate_is_negated |= c.accept("!");
        do {
            symbol s = take_value(c, of);
            if (c.accept("+") || c.peek() == "-")
                i.offset = int64_t(take_literal(c, {'s', 64}));
            if (is_address)
                i.in_space = s.home;
            is_understood &= count < most_operands;
            if (count < most_operands)
                list[count++] = s.value;
        } while (c.accept(is_vector ? "," : "|"));
        if (is_address || is_vector)
            c.expect(is_address ? "]" : "}");
    }

    void take_operands(cursor &c, const opcode &op, instruction &i) {
        bool is_barrier = op.base == "bar" || op.base == "barrier";
        bool has_output = is_barrier ? op.has("red") : op.base != "nanosleep" && c.peek() != "[";
        if (has_output && !c.done())
            take_operand(c, op.last, i, i.outputs, i.output_count);
        for (c.accept(","); !c.done() && is_understood; c.accept(","))
            take_operand(c, op.last, i, i.inputs, i.input_count);
    }

    void jump(instruction i, cursor labels) {
        i.kind = flow::branch;
        for (; !labels.done(); labels.accept(",")) {
            i.targets.push_back(nowhere);
            scopes.back().jumps.emplace_back(code.instructions.size(), labels.take());
        }
        code.instructions.push_back(i);
    }

    void bind(scope &callee, cursor declared, cursor given) {
        for (; !declared.done(); declared.accept(","), given.accept(","))
            callee.symbols[take_declaration(declared).name] = take_value(given, {});
    }

    void inline_call(instruction i, cursor c) {
        cursor results, arguments;
        if (c.accept("("))
            results = c.until(")");
        c.accept(",");
        i.name = c.take();
        if (c.accept(",") && c.accept("("))
            arguments = c.until(")");
        auto found = m.functions.find(i.name);
        if (found == m.functions.end() || call_depth == deepest_call || i.guard != reg_sink) {
            i.run = refuse_instruction;
            code.instructions.push_back(i);
            return;
        }
        scope callee;
        bind(callee, found->second.results, results);
        bind(callee, found->second.parameters, arguments);
        call_depth++;
        decode_scope(found->second.body, std::move(callee), true);
        call_depth--;
    }

    void decode_operation(instruction i, const opcode &op, cursor c) {
        is_understood = true;
        take_operands(c, op, i);
        for (auto choose : {choose_move, choose_access, choose_comparison, choose_conversion,
                            choose_floating, choose_integer, choose_bits, choose_cooperation})
            if (!i.run && is_understood)
                i.run = choose(op, i);
        if (!i.run) {
            i.run = refuse_instruction;
            i.kind = flow::next;
        }
        code.polls |= i.polls && i.in_space <= space::global;
        code.instructions.push_back(i);
    }

    void decode_instruction(cursor c) {
        static const token end_of_function = "";
        instruction i;
        if (c.accept("@")) {
            i.guard_is_negated = c.accept("!");
            i.guard = take_value(c, {'p', 1}).value;
        }
        i.name = c.take();
        opcode op(i.name);
        if (op.base == "bra") {
            jump(i, c);
        } else if (op.base == "brx") {
            i.inputs[i.input_count++] = take_value(c, {'u', 32}).value;
            jump(i, label_table(c.peek(1)));
        } else if (op.base == "call") {
            inline_call(i, c);
        } else if (op.base == "ret" && call_depth > 0) {
            jump(i, {&end_of_function, &end_of_function + 1});
        } else if (op.base == "ret" || op.base == "exit") {
            i.kind = op.base == "ret" ? flow::finish : flow::exit;
            code.instructions.push_back(i);
        } else {
            decode_operation(i, op, c);
        }
    }

    cursor label_table(token name) {
        for (auto s = scopes.rbegin(); s != scopes.rend(); ++s)
            if (auto found = s->label_tables.find(name); found != s->label_tables.end())
                return found->second;
        violation("unsupported", "PTX branches through a table that it has not declared");
    }

    void decode_statement(cursor &c) {
        token first = c.peek();
        if (c.accept("{")) {
            decode_scope(c.until("}"), {});
        } else if (c.peek(1) == ":") {
            c.at += 2;
            scopes.back().labels[first] = int(code.instructions.size());
            if (c.accept(".branchtargets"))
                scopes.back().label_tables[first] = c.until(";");
        } else if (first == ".reg" || first == ".local" || first == ".shared" ||
                   first == ".param") {
            declare(c.until(";"));
        } else if (first[0] == '.' || first == ";") {
            c.until(";");
        } else {
            decode_instruction(c.until(";"));
        }
    }

    void decode_scope(cursor c, scope opened, bool is_function = false) {
        scopes.push_back(std::move(opened));
        while (!c.done())
            decode_statement(c);
        scope closed = std::move(scopes.back());
        scopes.pop_back();
        if (is_function)
            closed.labels[""] = int(code.instructions.size());
        for (auto [from, label] : closed.jumps) {
            std::vector<int> &targets = code.instructions[from].targets;
            if (auto found = closed.labels.find(label); found != closed.labels.end())
                *std::find(targets.begin(), targets.end(), nowhere) = found->second;
            else if (scopes.size() > 1)
                scopes.back().jumps.emplace_back(from, label);
            else
                violation("unsupported", "PTX branches to a label that it lacks");
        }
    }

    module &m;
    kernel &entry;
    program &code;
    std::vector<scope> scopes;
    std::deque<std::string> names;
    std::unordered_map<uint64_t, operand> constants;
    operand dynamic_shared = 0;
    int call_depth = 0;
    bool is_understood = true;
};

} // namespace

opcode::opcode(token name) : base(name.substr(0, name.find('.'))) {
    for (name.remove_prefix(base.size()); !name.empty();) {
        token part = name.substr(1, name.find('.', 1) - 1);
        name.remove_prefix(part.size() + 1);
        if (type t = type_named(part); t.kind) {
            first = first.kind ? first : t;
            last = t;
        } else {
            modifiers.push_back(part.substr(0, part.find("::")));
        }
    }
}

std::shared_ptr<kernel> find_kernel(const std::shared_ptr<module> &m, const std::string &name) {
    auto found = m->functions.find(name);
    if (found == m->functions.end() || !found->second.is_kernel)
        return nullptr;
    auto k = std::make_shared<kernel>();
    auto p = std::make_shared<program>();
    p->home = m;
    k->architecture = m->architecture;
    k->code = p;
    decoder(*m, *k, *p).decode_kernel(found->second);
    find_joins(*p);
    return k;
}

} // namespace cuda_double::ptx

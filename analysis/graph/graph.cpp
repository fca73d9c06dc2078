#include "analysis/graph/graph.hpp"

#include <algorithm>

#include "analysis/graph/pointers.hpp"

namespace feeler::analysis {
namespace {

/// Follows the input's bytes through registers, memory and calls, whatever the order of statements.
class Dependence {
 public:
  Dependence(const Program& program, Pointers& pointers) : program_(program), pointers_(pointers) {
    for (Region region = 0; region < pointers.region_count(); ++region) flow(all_of(region), some_of(region));
    for (FunctionId id = 0; id < program.functions.size(); ++id) scan(id);
    spread(all_of(pointers.input()));
  }

  bool reaches(FunctionId function, Slot slot) const { return slot >= 0 && reached_[value(function, slot)]; }

 private:
  using Vertex = std::uint32_t;

  Vertex value(FunctionId function, Slot slot) const {
    return slot >= 0 ? pointers_.number_of(function, slot) : no_id;
  }
  /// A region that was filled with the input, fields and all, and one that has it in some field.
  Vertex all_of(Region region) const {
    return region == no_id ? no_id : pointers_.register_count() + 2 * region;
  }
  Vertex some_of(Region region) const { return region == no_id ? no_id : all_of(region) + 1; }

  void flow(Vertex from, Vertex to) {
    if (from != no_id && to != no_id) flows_.emplace_back(from, to);
  }

  Region field_in(Region whole, Field field) {
    if (field == 0) return whole;
    const Region part = pointers_.region_of_field(field);
    flow(all_of(whole), all_of(part));
    flow(some_of(part), some_of(whole));
    return part;
  }

  void scan(FunctionId id) {
    const Function& function = program_.functions[id];
    const auto [first, end] = program_.code_of(function);
    for (const Instruction& code : std::span(program_.code).subspan(first, end - first)) {
      if (code.op == Op::call) {
        for (const FunctionId callee : pointers_.callees()[code.number]) scan_call(id, code, callee);
      } else if (code.op == Op::load || code.op == Op::store) {
        // Whether a stored pointer is null is seldom up to the input, and would count as very rare.
        if (code.is_pointer) continue;
        const Region region = field_in(pointers_.region_of(id, code.a), code.field);
        if (code.op == Op::store) {
          flow(value(id, code.b), all_of(region));
        } else {
          flow(some_of(region), value(id, code.out));
          flow(value(id, code.a), value(id, code.out));
        }
      } else if (code.op < Op::call && code.op != Op::allocate) {
        for (const Slot operand : {code.a, code.b, code.c}) flow(value(id, operand), value(id, code.out));
        if (code.op == Op::advance) field_in(pointers_.region_of(id, code.a), code.field);
      }
    }
    for (const Block& block :
         std::span(program_.blocks).subspan(function.first_block, function.block_count)) {
      for (const Edge& edge : std::span(program_.edges).subspan(block.first_edge, block.edge_count)) {
        for (const Move& move : program_.moves_of(edge)) flow(value(id, move.from), value(id, move.to));
      }
    }
  }

  void scan_call(FunctionId caller, const Instruction& code, FunctionId callee) {
    const Call& call = program_.calls[code.number];
    const Function& function = program_.functions[callee];
    const auto result = [&](std::size_t i) {
      return i < call.results.size() ? value(caller, code.out + static_cast<Slot>(i)) : no_id;
    };
    const auto region = [&](std::size_t i) {
      return i < call.arguments.size() ? pointers_.region_of(caller, call.arguments[i].slot) : no_id;
    };
    const bool is_pure =
        function.builtin == Builtin::integer_intrinsic || function.builtin == Builtin::identity;

    if (function.builtin == Builtin::memmove) flow(some_of(region(1)), all_of(region(0)));
    for (std::size_t i = 0; i < call.arguments.size(); ++i) {
      const Vertex argument = value(caller, call.arguments[i].slot);
      if (i < function.parameters.size()) flow(argument, value(callee, static_cast<Slot>(i)));
      if (compares_bytes(function.builtin) && i < 2) flow(some_of(region(i)), result(0));
      for (std::size_t part = 0; is_pure && part < call.results.size(); ++part) flow(argument, result(part));
    }
    for (const std::vector<Operand>* returned : returns_of(program_, function)) {
      for (std::size_t i = 0; i < returned->size(); ++i) flow(value(callee, (*returned)[i].slot), result(i));
    }
  }

  void spread(Vertex source) {
    std::ranges::sort(flows_);
    reached_.resize(all_of(pointers_.region_count()));
    reached_[source] = true;
    for (std::vector<Vertex> waiting{source}; !waiting.empty();) {
      const Vertex from = waiting.back();
      waiting.pop_back();
      for (const auto& [_, to] :
           std::ranges::equal_range(flows_, from, {}, &std::pair<Vertex, Vertex>::first)) {
        if (!reached_[to]) waiting.push_back(to);
        reached_[to] = true;
      }
    }
  }

  const Program& program_;
  Pointers& pointers_;
  std::vector<std::pair<Vertex, Vertex>> flows_;
  std::vector<bool> reached_;
};

void find_deciders(const Program& program, Graph& graph) {
  std::vector<std::vector<FunctionId>> callers(program.functions.size());
  std::vector<FunctionId> waiting;
  for (BlockId id = 0; id < program.blocks.size(); ++id) {
    const Block& block = program.blocks[id];
    if (graph.depends_on_input[id]) waiting.push_back(block.function);
    for (CodeId at = block.first; at < block.last; ++at) {
      if (program.code[at].op != Op::call) continue;
      for (const FunctionId callee : graph.callees[program.code[at].number])
        callers[callee].push_back(block.function);
    }
  }
  graph.decides.resize(program.functions.size());
  while (!waiting.empty()) {
    const FunctionId id = waiting.back();
    waiting.pop_back();
    if (graph.decides[id] || program.functions[id].is_model) continue;
    graph.decides[id] = true;
    waiting.insert(waiting.end(), callers[id].begin(), callers[id].end());
  }
}

}  // namespace

Graph build_graph(const Program& program) {
  Pointers pointers(program);
  const Dependence dependence(program, pointers);
  Graph graph{.callees = pointers.callees()};
  for (const Block& block : program.blocks) {
    graph.depends_on_input.push_back(block.edge_count > 1 &&
                                     dependence.reaches(block.function, program.code[block.last].a));
  }
  find_deciders(program, graph);
  return graph;
}

}  // namespace feeler::analysis

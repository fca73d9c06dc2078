#include "analysis/graph/pointers.hpp"

#include <algorithm>
#include <numeric>

namespace feeler::analysis {

std::vector<const std::vector<Operand>*> returns_of(const Program& program, const Function& function) {
  std::vector<const std::vector<Operand>*> returns;
  for (const Block& block : std::span(program.blocks).subspan(function.first_block, function.block_count)) {
    if (const Instruction& last = program.code[block.last]; last.op == Op::leave)
      returns.push_back(&program.results[last.number]);
  }
  return returns;
}

Pointers::Pointers(const Program& program)
    : program_(program), callees_(program.calls.size()), holds_pointers_(program.globals.size()) {
  for (const Function& function : program.functions) {
    first_register_.push_back(first_global_);
    first_global_ += function.register_count;
  }
  first_field_ = first_global_ + program.globals.size();
  first_function_ = first_field_ + program.field_count;
  input_ = first_function_ + program.functions.size();
  parents_.resize(input_ + 1);
  std::iota(parents_.begin(), parents_.end(), 0);
  contents_.assign(parents_.size(), no_id);

  for (const InitialPointer& pointer : program.initial_pointers) holds_pointers_[pointer.holder] = true;
  for (const InitialPointer& pointer : program.initial_pointers) {
    unify(contents(first_global_ + pointer.holder), region_of(pointer.target));
    if (pointer.field != 0) unify(contents(region_of_field(pointer.field)), region_of(pointer.target));
  }
  bind_entry();
  for (FunctionId id = 0; id < program.functions.size(); ++id) scan(id);
  resolve_indirect_calls();
}

Region Pointers::fresh() {
  parents_.push_back(parents_.size());
  contents_.push_back(no_id);
  return parents_.back();
}

Region Pointers::find(Region region) {
  while (parents_[region] != region) region = parents_[region] = parents_[parents_[region]];
  return region;
}

Region Pointers::region_of(Constant constant) {
  if (constant.global != no_id) {
    // Or else every string literal that meets the input in strcmp() would count as input.
    const bool is_inert = program_.globals[constant.global].read_only && !holds_pointers_[constant.global];
    return is_inert ? no_id : find(first_global_ + constant.global);
  }
  const auto function = program_.function_at(constant.bits);
  return function ? find(first_function_ + *function) : no_id;
}

Region Pointers::region_of(FunctionId function, Slot slot) {
  return slot >= 0 ? find(number_of(function, slot)) : region_of(program_.constants[~slot]);
}

Region Pointers::contents(Region region) {
  if (region == no_id) return no_id;
  region = find(region);
  if (contents_[region] == no_id) {
    const Region inner = fresh();
    contents_[region] = inner;
  }
  return contents_[region];
}

void Pointers::unify(Region a, Region b) {
  while (a != no_id && b != no_id && (a = find(a)) != (b = find(b))) {
    parents_[b] = a;
    if (contents_[a] == no_id) {
      contents_[a] = contents_[b];
      return;
    }
    a = contents_[a];
    b = contents_[b];
  }
}

void Pointers::bind_entry() {
  const Function& entry = program_.functions[program_.entry];
  if (program_.entry_kind == EntryKind::main_stdin) return;
  if (program_.entry_kind == EntryKind::main_argument)
    return unify(contents(region_of(program_.entry, 1)), input_);
  const Slot buffer =
      (entry.result_size != 0 ? 1 : 0) + (program_.entry_kind == EntryKind::size_and_buffer ? 1 : 0);
  unify(region_of(program_.entry, buffer), input_);
}

void Pointers::scan(FunctionId id) {
  const Function& function = program_.functions[id];
  const auto region = [&](Slot slot) { return region_of(id, slot); };
  const auto [first, end] = program_.code_of(function);
  for (const Instruction& code : std::span(program_.code).subspan(first, end - first)) {
    if (code.op == Op::advance && code.field != 0) {
      unify(region(code.out), region_of_field(code.field));
    } else if (code.op == Op::advance || code.op == Op::index || code.op == Op::move) {
      unify(region(code.out), region(code.a));
    } else if (code.op == Op::select) {
      unify(region(code.out), region(code.b));
      unify(region(code.out), region(code.c));
    } else if ((code.op == Op::load || code.op == Op::store) && code.is_pointer) {
      const Region held = region(code.op == Op::load ? code.out : code.b);
      unify(held, contents(region(code.a)));
      if (code.field != 0) unify(held, contents(region_of_field(code.field)));
    } else if (code.op == Op::call && program_.calls[code.number].callee == no_id) {
      indirect_.push_back({id, &code});
    } else if (code.op == Op::call) {
      bind({id, &code}, program_.calls[code.number].callee);
    }
  }
  for (const Block& block : std::span(program_.blocks).subspan(function.first_block, function.block_count)) {
    for (const Edge& edge : std::span(program_.edges).subspan(block.first_edge, block.edge_count)) {
      for (const Move& move : program_.moves_of(edge)) unify(region(move.to), region(move.from));
    }
  }
}

void Pointers::bind(Site site, FunctionId callee) {
  const Call& call = program_.calls[site.code->number];
  const Function& function = program_.functions[callee];
  callees_[site.code->number].push_back(callee);
  const auto argument = [&](std::size_t i) {
    return i < call.arguments.size() && call.arguments[i].type.is_pointer
               ? region_of(site.caller, call.arguments[i].slot)
               : no_id;
  };
  const auto result = [&](std::size_t i) {
    return i < call.results.size() && call.results[i].is_pointer
               ? region_of(site.caller, site.code->out + static_cast<Slot>(i))
               : no_id;
  };

  if (function.builtin == Builtin::input) unify(result(0), input_);
  if (function.builtin == Builtin::memmove) unify(contents(argument(0)), contents(argument(1)));
  if (function.builtin == Builtin::memmove || function.builtin == Builtin::realloc ||
      function.builtin == Builtin::identity) {
    unify(result(0), argument(0));
  }
  for (std::size_t i = 0; i < function.parameters.size(); ++i)
    unify(argument(i), region_of(callee, static_cast<Slot>(i)));
  for (const std::vector<Operand>* returned : returns_of(program_, function)) {
    for (std::size_t i = 0; i < returned->size(); ++i)
      unify(result(i), region_of(callee, (*returned)[i].slot));
  }
}

bool Pointers::fits(const Call& call, const Function& function) const {
  if (!function.is_defined()) return true;
  const std::size_t named = function.parameters.size();
  if (function.is_variadic ? call.arguments.size() < named : call.arguments.size() != named) return false;
  return std::ranges::equal(
      function.parameters, std::span(call.arguments).first(named), [](Scalar wanted, const Operand& given) {
        return wanted.width == given.type.width && wanted.is_pointer == given.type.is_pointer;
      });
}

void Pointers::resolve_indirect_calls() {
  std::vector<FunctionId> candidates;
  for (FunctionId id = 0; id < program_.functions.size(); ++id) {
    if (program_.functions[id].address_taken) candidates.push_back(id);
  }
  const auto bind_all = [&](Site site, bool by_type_alone) {
    const std::vector<FunctionId>& known = callees_[site.code->number];
    const std::size_t before = known.size();
    for (const FunctionId id : candidates) {
      const bool is_possible = by_type_alone
                                   ? program_.functions[id].is_defined()
                                   : region_of(site.caller, site.code->a) == find(first_function_ + id);
      if (is_possible && fits(program_.calls[site.code->number], program_.functions[id]) &&
          std::ranges::count(known, id) == 0)
        bind(site, id);
    }
    return known.size() > before;
  };
  for (bool grew = true; grew;) {
    grew = false;
    for (const Site site : indirect_) grew = bind_all(site, false) || grew;
  }
  // The pointer came by a way that is not followed, such as an integer or an unnamed struct.
  for (const Site site : indirect_) {
    if (callees_[site.code->number].empty()) bind_all(site, true);
  }
}

}  // namespace feeler::analysis

#include "analysis/graph/writes.hpp"

#include <algorithm>

namespace feeler::analysis {
namespace {

bool writes_first_argument(Builtin builtin) {
  using enum Builtin;
  return builtin == memmove || builtin == memset || builtin == va_start || builtin == va_copy ||
         builtin == format_double;
}

}  // namespace

Writes::Writes(const Program& program)
    : program_(program),
      pointers_(program),
      regions_(program.code.size(), no_id),
      anywhere_(pointers_.region_count()),
      callers_(program.functions.size()) {
  for (FunctionId id = 0; id < program.functions.size(); ++id) scan(id);
  std::ranges::sort(computed_);
  for (Region& region : regions_) {
    if (std::ranges::binary_search(computed_, region)) region = anywhere_;
  }
}

void Writes::scan(FunctionId id) {
  for (auto [at, end] = program_.code_of(program_.functions[id]); at < end; ++at) {
    const Instruction& code = program_.code[at];
    if (code.field != 0) {
      const Region whole = pointers_.region_of(id, code.a);
      const Region part = pointers_.region_of_field(code.field);
      if (whole != no_id && std::ranges::count(wholes_[part], whole) == 0) {
        wholes_[part].push_back(whole);
        parts_[whole].push_back(part);
      }
    }
    if (code.op == Op::load || code.op == Op::store)
      regions_[at] =
          code.field != 0 ? pointers_.region_of_field(code.field) : pointers_.region_of(id, code.a);
    if (code.op <= Op::trunc || code.op == Op::next_argument || (code.op == Op::load && !code.is_pointer))
      computed_.push_back(pointers_.region_of(id, code.out));
    if (code.op == Op::call) scan_call(id, at);
    if (code.op == Op::assembly) regions_[at] = anywhere_;
    if (code.op != Op::load && regions_[at] != no_id) writers_.emplace_back(id, at);
  }
}

void Writes::scan_call(FunctionId caller, CodeId at) {
  const Call& call = program_.calls[program_.code[at].number];
  const std::vector<FunctionId>& callees = pointers_.callees()[program_.code[at].number];
  bool is_unknown = callees.empty();
  for (const FunctionId id : callees) {
    const Function& callee = program_.functions[id];
    callers_[id].push_back(caller);
    is_unknown = is_unknown || (!callee.is_defined() && callee.builtin == Builtin::none);
    if (writes_first_argument(callee.builtin) && !call.arguments.empty())
      regions_[at] = pointers_.region_of(caller, call.arguments[0].slot);
  }
  if (is_unknown) regions_[at] = anywhere_;
}

bool Writes::writes_into(CodeId at, const Reach& reach) const {
  return regions_[at] != no_id && reach.regions[regions_[at]];
}

const Writes::Reach& Writes::reach_of(Region region) {
  const auto [known, is_new] = reaches_.try_emplace(region);
  Reach& reach = known->second;
  if (!is_new) return reach;
  reach.regions.assign(anywhere_ + 1, region == anywhere_);
  reach.regions[anywhere_] = true;
  for (Links* links : {&wholes_, &parts_}) {
    std::vector<bool> seen(anywhere_ + 1);
    for (std::vector<Region> waiting{region}; !waiting.empty();) {
      const Region next = waiting.back();
      waiting.pop_back();
      if (seen[next]) continue;
      seen[next] = reach.regions[next] = true;
      waiting.insert(waiting.end(), (*links)[next].begin(), (*links)[next].end());
    }
  }
  reach.functions.resize(program_.functions.size());
  std::vector<FunctionId> waiting;
  for (const auto& [function, at] : writers_) {
    if (writes_into(at, reach)) waiting.push_back(function);
  }
  while (!waiting.empty()) {
    const FunctionId id = waiting.back();
    waiting.pop_back();
    if (!reach.functions[id]) waiting.insert(waiting.end(), callers_[id].begin(), callers_[id].end());
    reach.functions[id] = true;
  }
  return reach;
}

bool Writes::may_change(CodeId writer, CodeId access) {
  const Reach& reach = reach_of(regions_[access] != no_id ? regions_[access] : anywhere_);
  const Instruction& code = program_.code[writer];
  return writes_into(writer, reach) ||
         (code.op == Op::call && std::ranges::any_of(pointers_.callees()[code.number],
                                                     [&](FunctionId id) { return reach.functions[id]; }));
}

}  // namespace feeler::analysis

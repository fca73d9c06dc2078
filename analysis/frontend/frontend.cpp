#include "analysis/frontend/frontend.hpp"

#include <fmt/format.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <algorithm>
#include <memory>

#include "analysis/frontend/compile.hpp"
#include "analysis/frontend/lowering.hpp"
#include "base/error.hpp"

namespace feeler::analysis {
namespace {

std::vector<LLVMValueRef> definitions_in(LLVMModuleRef module) {
  std::vector<LLVMValueRef> all;
  for (auto* f = LLVMGetFirstFunction(module); f != nullptr; f = LLVMGetNextFunction(f)) all.push_back(f);
  for (auto* g = LLVMGetFirstGlobal(module); g != nullptr; g = LLVMGetNextGlobal(g)) all.push_back(g);
  for (auto* a = LLVMGetFirstGlobalAlias(module); a != nullptr; a = LLVMGetNextGlobalAlias(a))
    all.push_back(a);
  std::erase_if(all, LLVMIsDeclaration);
  return all;
}

/// Owns the linked module, through its context.
class Linker {
 public:
  explicit Linker(const Sources& sources) : sources_(sources) {
    LLVMContextSetDiagnosticHandler(context_.get(), remember, &problem_);
  }

  void add(const Path& bitcode, bool is_model) {
    LLVMModuleRef module = read(bitcode);
    for (LLVMValueRef definition : definitions_in(module)) {
      const std::string name = name_of(definition);
      const bool is_static_entry =
          !is_model && name == sources_.entry && LLVMIsAFunction(definition) != nullptr;
      if (is_static_entry) LLVMSetLinkage(definition, LLVMExternalLinkage);
      if (LLVMGetLinkage(definition) != LLVMExternalLinkage) continue;
      // The firmware's own C library wins over ours, and a project may hold several programs.
      if (is_model || is_defined(name)) LLVMSetLinkage(definition, LLVMWeakAnyLinkage);
      if (!is_model && is_defined(name))
        sources_.on_note(name + " is defined more than once; the first is used");
    }
    if (linked_ == nullptr) {
      linked_ = module;
    } else if (LLVMLinkModules2(linked_, module) != 0) {
      throw UsageError("the sources do not link: " + problem_, "name the files of one program");
    }
  }

  /// Moves local variables into registers. Nothing is optimised, so branches stay as they were written.
  LLVMModuleRef finish() {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error =
        LLVMRunPasses(linked_, "function(mem2reg,lower-atomic,lower-constant-intrinsics)", nullptr, options);
    LLVMDisposePassBuilderOptions(options);
    if (error != nullptr) throw std::runtime_error(LLVMGetErrorMessage(error));
    return linked_;
  }

 private:
  static void remember(LLVMDiagnosticInfoRef info, void* problem) {
    char* text = LLVMGetDiagInfoDescription(info);
    *static_cast<std::string*>(problem) = text;
    LLVMDisposeMessage(text);
  }

  LLVMModuleRef read(const Path& bitcode) {
    const Bytes bytes = read_file(bitcode, std::size_t{1} << 30);
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(bytes.data(), bytes.size(), "", 0);
    LLVMModuleRef module = nullptr;
    const bool failed = LLVMParseBitcodeInContext2(context_.get(), buffer, &module) != 0;
    LLVMDisposeMemoryBuffer(buffer);
    if (failed)
      throw UsageError("cannot read what clang wrote: " + problem_, "install clang and LLVM of one version");
    return module;
  }

  bool is_defined(const std::string& name) const {
    if (linked_ == nullptr) return false;
    LLVMValueRef other = LLVMGetNamedFunction(linked_, name.c_str());
    if (other == nullptr) other = LLVMGetNamedGlobal(linked_, name.c_str());
    return other != nullptr && LLVMIsDeclaration(other) == 0 && LLVMGetLinkage(other) == LLVMExternalLinkage;
  }

  const Sources& sources_;
  std::string problem_;
  std::unique_ptr<LLVMOpaqueContext, decltype(&LLVMContextDispose)> context_{LLVMContextCreate(),
                                                                             LLVMContextDispose};
  LLVMModuleRef linked_ = nullptr;
};

/// Our C library is compiled with no line numbers.
LLVMValueRef users_function(LLVMModuleRef module, const std::string& name) {
  LLVMValueRef function = LLVMGetNamedFunction(module, name.c_str());
  const bool found =
      function != nullptr && LLVMIsDeclaration(function) == 0 && LLVMGetSubprogram(function) != nullptr;
  return found ? function : nullptr;
}

std::optional<EntryKind> kind_of_entry(LLVMValueRef function) {
  if (name_of(function) == "main") {
    const bool uses_arguments =
        LLVMCountParams(function) >= 2 && LLVMGetFirstUse(LLVMGetParam(function, 1)) != nullptr;
    return uses_arguments ? EntryKind::main_argument : EntryKind::main_stdin;
  }
  std::string shape;
  for (unsigned i = result_type_of(function) != nullptr ? 1 : 0; i < LLVMCountParams(function); ++i) {
    const LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(LLVMGetParam(function, i)));
    shape += kind == LLVMPointerTypeKind ? 'p' : kind == LLVMIntegerTypeKind ? 'n' : '?';
  }
  if (shape == "pn") return EntryKind::buffer_and_size;
  if (shape == "np") return EntryKind::size_and_buffer;
  if (shape == "p") return EntryKind::string;
  return std::nullopt;
}

/// Those that nothing calls come first, then those that take a buffer.
std::string candidates_in(LLVMModuleRef module) {
  std::vector<std::tuple<bool, EntryKind, std::string>> ranked;
  for (LLVMValueRef definition : definitions_in(module)) {
    if (users_function(module, name_of(definition)) == nullptr) continue;
    if (const auto kind = kind_of_entry(definition)) {
      ranked.emplace_back(LLVMGetFirstUse(definition) != nullptr, *kind, name_of(definition));
    }
  }
  if (ranked.empty()) return "no function takes a buffer and a length, or a string: write a feeler_target()";
  std::ranges::sort(ranked);
  constexpr std::size_t shown = 30;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(shown, ranked.size()); ++i) names.push_back(std::get<2>(ranked[i]));
  const std::string more = ranked.size() > shown ? fmt::format(" and {} more", ranked.size() - shown) : "";
  return fmt::format("choose one with --entry. Candidates: {}{}", fmt::join(names, ", "), more);
}

LLVMValueRef find_entry(LLVMModuleRef module, const std::string& wanted) {
  if (wanted.empty()) {
    for (const char* usual : {"feeler_target", "LLVMFuzzerTestOneInput", "main"}) {
      if (users_function(module, usual) != nullptr) return find_entry(module, usual);
    }
    throw UsageError("the sources have no entry: no feeler_target, LLVMFuzzerTestOneInput or main",
                     candidates_in(module));
  }
  LLVMValueRef entry = users_function(module, wanted);
  if (entry == nullptr)
    throw UsageError("the sources define no function " + quote(wanted), candidates_in(module));
  if (!kind_of_entry(entry)) {
    throw UsageError(wanted + " takes neither a buffer and a length nor a string", candidates_in(module));
  }
  return entry;
}

std::vector<LLVMValueRef> setup_functions(LLVMModuleRef module) {
  std::vector<LLVMValueRef> functions;
  if (LLVMValueRef list = LLVMGetNamedGlobal(module, "llvm.global_ctors")) {
    for (unsigned i = 0; LLVMValueRef row = LLVMGetAggregateElement(LLVMGetInitializer(list), i); ++i) {
      functions.push_back(LLVMGetAggregateElement(row, 1));
    }
  }
  for (const char* name : {"LLVMFuzzerInitialize", "feeler_reset"}) {
    if (LLVMValueRef function = users_function(module, name)) functions.push_back(function);
  }
  return functions;
}

/// A main that reads standard input and opens no file has its arguments for options.
bool reads_only_stdin(const Program& program) {
  const auto uses = [&](std::string_view name) {
    return std::ranges::any_of(program.functions,
                               [&](const Function& function) { return function.name == name; });
  };
  return uses("feeler_model_input_size") && !uses("fopen") && !uses("open");
}

}  // namespace

Program load_program(const Sources& sources) {
  const TemporaryFolder scratch;
  const std::vector<Path> bitcode = compile(sources, scratch.path());
  Linker linker(sources);
  for (const Path& file : bitcode) linker.add(file, &file == &bitcode.back());
  LLVMModuleRef module = linker.finish();

  LLVMValueRef entry = find_entry(module, sources.entry);
  ModuleLowering lowering(module);
  Program& program = lowering.program;
  program.entry = lowering.function(entry);
  for (LLVMValueRef function : setup_functions(module)) program.setup.push_back(lowering.function(function));
  lowering.finish();
  program.entry_kind = *kind_of_entry(entry);
  if (program.entry_kind == EntryKind::main_argument && reads_only_stdin(program)) {
    program.entry_kind = EntryKind::main_stdin;
  }
  return std::move(program);
}

}  // namespace feeler::analysis

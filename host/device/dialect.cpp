#include "host/device/dialect.hpp"

namespace feeler {

SetupResult Dialect::run_setup(const Setup& setup) {
  Answer answer{.query = {.candidates = setup, .raw = true}, .results = std::vector<Result>(setup.size())};
  if (setup.empty()) return {};
  send(answer.query);
  const auto incident = receive(answer);
  return {.fault = incident ? std::optional(incident->fault) : std::nullopt};
}

}  // namespace feeler

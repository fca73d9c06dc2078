// The search of an ECU's downloads and uploads. A variant that the ECU accepts moves the transfer on, and the
// next one then costs an erase. So the variants are few and chosen, and they run before any other query can
// disturb the session. After that a general strategy has the device, apart from a random variant now and
// then.
#pragma once

#include "host/search/strategy.hpp"

namespace feeler {

struct TransferOptions {
  std::vector<Sequence> transfers;  ///< each with the requests that lead up to it
  std::size_t longest = 0;          ///< of a request, in bytes
  std::function<void(const std::string&)> note = [](const std::string&) {};
};

/// `options.device.diagnostics` must be set.
std::unique_ptr<Strategy> make_transfer_search(const SearchOptions& options, TransferOptions transfers,
                                               std::unique_ptr<Strategy> general);

}  // namespace feeler

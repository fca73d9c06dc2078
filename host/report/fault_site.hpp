// Where in the code a fault happened, and what its registers mean.
#pragma once

#include "host/elf/symbols.hpp"
#include "host/store/campaign_store.hpp"

namespace feeler {

struct FaultSite {
  Machine machine = Machine::other;
  std::optional<CodePlace> at;  ///< of the PC
  /// Of the link register. In a function that has made calls, that is its last call, not its caller.
  std::optional<CodePlace> link;
};

/// Leaves out a file that cannot be read, and tells `note` why.
Symbols load_symbols(const std::vector<Path>& files, const std::function<void(const std::string&)>& note);

FaultSite locate(const Symbols& symbols, const Fault& fault);

/// A campaign keeps each site as it was found, so that its report stays right once the firmware is
/// rebuilt, and on a machine that lacks the ELF file.
void store_site(CampaignStore& store, const Finding& finding, const FaultSite& site);
std::optional<FaultSite> stored_site(const CampaignReader& campaign, const Finding& finding);

/// Those that a debug probe read.
std::vector<std::pair<std::string, std::uint32_t>> named_registers(const Fault& fault);

/// The status register's own name: "CFSR", "mcause", "signal", or else "status".
std::string_view status_name(Machine machine);
/// One phrase for each thing that the status says, such as "PRECISERR: bus fault on a data access".
std::vector<std::string> explain_status(Machine machine, const Fault& fault);

}  // namespace feeler

// A campaign folder after a power cut, or after someone has deleted part of it.
#include "host/store/campaign_store.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {
namespace {

struct SavedCampaign {
  SavedCampaign() {
    CampaignStore store(folder.path());
    crash =
        store.put_finding({.signature = "pc-1", .reproducer = {{"first"}, "second"}, .confirmed = true}, 0);
    store.add_to_queue({{}, "valid"}, {});
    store.checkpoint({.executions = 5});
    queued = store.queue().at(0).entry;
  }
  std::string error_on_opening() const {
    return message_of<UsageError>([&] { const CampaignStore store(folder.path()); });
  }

  TemporaryFolder folder;
  Path crash, queued;
};

TEST_CASE_METHOD(SavedCampaign, "files that a power cut left empty or zeroed are written again") {
  const Bytes blank = GENERATE(Bytes(), Bytes(5, 0));
  write_file(folder / queued, blank);
  write_file(folder / crash / "000001", blank);
  const CampaignStore store(folder.path());
  CHECK(read_file(folder / queued) == "valid");
  CHECK(read_file(folder / crash / "000001") == "second");
}

TEST_CASE_METHOD(SavedCampaign, "a missing or emptied database is named, and nothing is overwritten") {
  const bool is_deleted = GENERATE(true, false);
  is_deleted ? void(std::filesystem::remove(folder / "campaign.db")) : write_file(folder / "campaign.db", "");
  CHECK_THAT(error_on_opening(), contains(is_deleted ? "campaign.db is missing" : "campaign.db is empty"));
  CHECK(std::filesystem::exists(folder / "campaign.db") == !is_deleted);
  CHECK(read_file(folder / queued) == "valid");
}

TEST_CASE_METHOD(SavedCampaign, "a database that is deleted during a run is written again") {
  {
    CampaignStore store(folder.path());
    for (const char* name : {"campaign.db", "campaign.db-wal", "campaign.db-shm"})
      std::filesystem::remove(folder / name);
    store.add_to_queue({{}, "later"}, {});
    CHECK_THAT(message_of<UsageError>([&] { store.checkpoint({.executions = 9}); }),
               contains("campaign.db was deleted"));
  }
  const CampaignStore store(folder.path());
  CHECK((store.totals().executions == 9 && store.queue().size() == 2 && store.findings().size() == 1));
}

}  // namespace
}  // namespace feeler::test

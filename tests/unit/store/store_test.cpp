#include <sys/resource.h>

#include <csignal>

#include "base/random.hpp"
#include "host/campaign/distinct.hpp"
#include "host/store/campaign_store.hpp"
#include "tests/support/catch.hpp"

using namespace feeler;
namespace fs = std::filesystem;

namespace {

Finding finding_of(const std::string& signature, Sequence inputs, bool confirmed = true) {
  return {.signature = signature,
          .fault = {.cause = Fault::Cause::exception, .pc = 0, .lr = 0x2001},
          .reproducer = Case::of_sequence(std::move(inputs)),
          .reproduced = 2,
          .attempts = 3,
          .confirmed = confirmed,
          .log = Bytes("log\0\xff", 5),
          .firmware = "v1"};
}

/// While it lives, no file can grow beyond this size: to a writer, the disk is full.
struct FileSizeLimit {
  explicit FileSizeLimit(rlim_t bytes) {
    std::signal(SIGXFSZ, SIG_IGN);
    ::getrlimit(RLIMIT_FSIZE, &before);
    const rlimit limit{bytes, before.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() { ::setrlimit(RLIMIT_FSIZE, &before); }
  rlimit before{};
};

}  // namespace

TEST_CASE("a finding is on the disk as soon as it is stored, as a file or a sequence") {
  const TemporaryFolder folder;
  CampaignStore store(folder.path());
  const Path single = store.put_finding(finding_of("pc-1", {Bytes("a\0b", 3)}), 7);
  const Path pair = store.put_finding(finding_of("pc-2", {"first", ""}), 9);
  CHECK(single.string().starts_with("crashes/id:000000,"));
  CHECK(read_file(folder / single) == Bytes("a\0b", 3));
  CHECK(pair.extension() == ".seq");
  CHECK(read_file(folder / pair / "000000") == "first");

  const auto read = CampaignReader(folder.path()).findings();
  REQUIRE(read.size() == 2);
  CHECK(read[1].finding.reproducer.inputs == Sequence{"first", ""});
  CHECK(read[1].finding.fault == finding_of("", {}).fault);
  CHECK(read[1].finding.log == Bytes("log\0\xff", 5));
}

TEST_CASE("an unconfirmed fault is kept apart, and moves when it is confirmed") {
  const TemporaryFolder folder;
  CampaignStore store(folder.path());
  const Path before = store.put_finding(finding_of("pc-1", {"long input"}, false), 0);
  CHECK(fs::is_empty(folder / "crashes"));
  const Path after = store.put_finding(finding_of("pc-1", {"short"}), 0);
  CHECK(read_file(folder / after) == "short");
  CHECK_FALSE(fs::exists(folder / before));
  CHECK(store.findings().size() == 1);
}

TEST_CASE("a finding's id is not used again after the finding has moved") {
  const TemporaryFolder folder;
  for (const char* signature : {"pc-1", "pc-2"}) {
    CampaignStore store(folder.path());
    const Path entry = store.put_finding(finding_of(signature, {"x"}, false), 0);
    CHECK(entry.string().starts_with(signature[3] == '1' ? "unconfirmed/id:000000,"
                                                         : "unconfirmed/id:000001,"));
    store.put_finding(finding_of(signature, {"x"}), 0);
  }
}

TEST_CASE("a queue entry with a set-up is a raw file in queue/, and whole in sequences/") {
  const TemporaryFolder folder;
  {
    CampaignStore store(folder.path());
    store.add_to_queue({{"first", "second"}, "last"}, {});
    store.add_to_queue({{}, "alone"}, {});
    store.checkpoint({});
  }
  if (GENERATE(false, true)) fs::remove_all(folder / "sequences");
  const Path entry = CampaignStore(folder.path()).queue().at(0).entry;
  const Path sequence = folder / "sequences" / (entry.filename().native() + ".seq");
  CHECK(read_file(folder / entry) == "last");
  CHECK(read_file(sequence / "000001") == "second");
  CHECK(read_file(sequence / "000002") == "last");
  CHECK(std::distance(fs::directory_iterator(folder / "sequences"), {}) == 1);
}

TEST_CASE("a reopened campaign has its totals and inputs, and writes missing files again") {
  const TemporaryFolder folder;
  Path crash;
  {
    CampaignStore store(folder.path());
    crash = store.put_finding(finding_of("pc-1", {"boom"}), 0);
    CHECK(store.add_to_queue({{}, "{}"}, {}));
    for (const char* input : {"[1]", "[2]", "", "[12]"}) store.add_valid(input);
    store.checkpoint({.elapsed = 90s, .executions = 5, .link_faults = {{"damaged frames", 2}}});
  }
  fs::remove(folder / crash);
  fs::remove_all(folder / "queue");

  CampaignStore store(folder.path());
  CHECK_FALSE(store.is_new());
  CHECK(store.totals().elapsed == 90s);
  CHECK(store.totals().link_faults.at("damaged frames") == 2);
  CHECK_FALSE(store.add_to_queue({{}, "{}"}, {}));
  CHECK(read_file(folder / crash) == "boom");
  CHECK(read_file(folder / store.queue().at(0).entry) == "{}");
  Sequence valid;
  store.for_each_valid([&](const Input& input) { valid.push_back(input); });
  CHECK(valid == Sequence{"[1]", "[2]", "", "[12]"});
}

TEST_CASE("a write that fails names its cause, and loses nothing that was saved") {
  const TemporaryFolder folder;
  std::string message;
  {
    CampaignStore store(folder.path());
    store.put_finding(finding_of("pc-1", {"boom"}), 0);
    store.checkpoint({.executions = 5});
    store.set(key::search(), Bytes(4 << 20, 'x'));
    const FileSizeLimit full(1 << 20);
    message = test::message_of([&] { store.checkpoint({.executions = 6}); });
  }
  CHECK_THAT(message, test::contains("File too large") && test::contains("what was saved is safe"));
  const CampaignStore store(folder.path());
  CHECK(store.findings().size() == 1);
  CHECK(store.totals().executions == 5);
}

TEST_CASE("a newer campaign, a foreign database and a running campaign are refused") {
  const TemporaryFolder folder;
  {
    const CampaignStore first(folder / "a");
    CHECK_THROWS_WITH(CampaignStore(folder / "a"), test::contains("another feeler"));
  }
  Database(folder / "a/campaign.db", Database::Access::write).script("PRAGMA user_version = 99");
  CHECK_THROWS_WITH(CampaignStore(folder / "a"), test::contains("install a newer feeler"));
  CHECK_THROWS_WITH(CampaignReader(folder / "a"), test::contains("install a newer feeler"));

  make_folders(folder / "b");
  Database(folder / "b/campaign.db", Database::Access::write).script("CREATE TABLE mine (x)");
  const Bytes before = read_file(folder / "b/campaign.db");
  CHECK_THROWS_WITH(CampaignStore(folder / "b"), test::contains("is not feeler's"));
  CHECK(read_file(folder / "b/campaign.db") == before);
}

TEST_CASE("packed inputs come back whole, and a record that is cut short is refused") {
  Random random(1);
  Sequence inputs(300);
  for (Input& input : inputs) {
    for (std::size_t n = random.below(random.chance(0.1) ? 400 : 6); n > 0; --n)
      push_byte(input, random.below(3));
  }
  const Bytes record = encode_inputs(inputs);
  CHECK(decode_inputs(record) == inputs);
  CHECK_FALSE(decode_inputs(record.substr(0, record.size() / 2)));
  CHECK_FALSE(decode_finding(encode_finding(finding_of("../../etc", {"x"}))));
}

TEST_CASE("distinct inputs are counted exactly at first and closely later, across a restart") {
  DistinctCounter counter;
  for (int i = 0; i < 2000; ++i) counter.add(std::to_string(i % 1000));
  CHECK(counter.count() == 1000);
  for (int i = 0; i < 200'000; ++i) counter.add(std::to_string(i));
  DistinctCounter resumed;
  resumed.restore(counter.save());
  for (int i = 100'000; i < 300'000; ++i) resumed.add(std::to_string(i));
  CHECK((resumed.count() > 294'000 && resumed.count() < 306'000));
}

// Replaying on a rack, in simulated time.
#include <fmt/core.h>

#include "host/replay/rack_replay.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/rack/lab.hpp"

namespace feeler::test {
namespace {

struct RackOfReplayers : EntrySource {
  RackOfReplayers() {
    for (int i = 0; i < 400; ++i) corpus.push_back(fmt::format("a{}", i));
  }

  std::optional<Entry> next() override {
    if (read == corpus.size()) return std::nullopt;
    return Entry{.content = {{}, corpus[read++]}};
  }

  void run() {
    std::vector<DeviceConfig> boards;
    for (const LabBoard& board : lab.boards) boards.push_back(board.config);
    const auto note = [this](const std::string& text) { notes += text + "\n"; };
    RackReplay rack(clock, boards, job,
                    {[this](ReplayedEntry entry) { results.push_back(entry.inputs.at(0)); }, note, note});
    rack.connect();
    rack.run(*this);
    rack.check_complete();
  }

  bool has_each_once_in_order() const { return std::ranges::equal(results, corpus, {}, &Replayed::input); }
  long count_on(const std::string& board) const {
    return std::ranges::count(results, board, &Replayed::board);
  }

  SimulatedClock clock;
  Lab lab{clock};
  ReplayJob job;
  Sequence corpus;
  std::size_t read = 0;
  std::vector<Replayed> results;
  std::string notes;
};

TEST_CASE_METHOD(RackOfReplayers,
                 "a corpus is spread by the boards' speed, over one firmware, and reported in order") {
  lab.add("fast", "v1", 5ms).bug = lab.add("slow", "v1", 50ms).bug = "a77";
  lab.add("other", "v2");
  run();
  CHECK(has_each_once_in_order());
  CHECK((count_on("slow") > 0 && count_on("fast") > 4 * count_on("slow") && count_on("other") == 0));
  CHECK(results[77].result.outcome == Outcome::crash);
  CHECK_THAT(notes, contains("other runs \"v2\", so it is left out"));
}

TEST_CASE_METHOD(RackOfReplayers, "the inputs of a board that is lost are run on the others") {
  lab.add("good", "v1", 5ms);
  lab.add("missing").simulated.disconnect(1h);
  lab.after(500ms, [&board = lab.add("lost", "v1", 5ms)] { board.simulated.disconnect(1h); });
  run();
  CHECK(has_each_once_in_order());
  CHECK(count_on("lost") > 0);
  CHECK_THAT(notes, contains("going on without missing") && contains("going on without lost"));
}

TEST_CASE_METHOD(RackOfReplayers, "an input that kills boards for good stops the replay after the second") {
  for (const char* name : {"a", "b", "c"}) {
    LabBoard& board = lab.add(name);
    board.bug = "a0";
    lab.events.push_back(clock.spawn([&] {
      while (board.bug_hits == 0) clock.sleep_for(1ms);
      board.simulated.disconnect(1h);
    }));
  }
  CHECK_THROWS_WITH(run(), contains("a second board was lost at the same input"));
  CHECK(std::ranges::count(lab.boards, 0U, &LabBoard::bug_hits) == 1);
}

TEST_CASE_METHOD(RackOfReplayers, "on each board, exactly the results that differ are marked") {
  job.on_each_board = true;
  corpus.emplace_back("d;");
  lab.add("old", "v1");
  LabBoard& changed = lab.add("new", "v2");
  changed.letters = "abcd";
  changed.defect = "a5";
  run();
  REQUIRE(results.size() == 2 * corpus.size());
  std::vector<std::string> changes;
  for (const Replayed& result : results) {
    if (result.change) changes.push_back(result.input + ": " + *result.change);
  }
  CHECK(changes == std::vector<std::string>{"a5: crash on new, but incorrect on old",
                                            "d;: complete on new, but incorrect on old"});
}

}  // namespace
}  // namespace feeler::test

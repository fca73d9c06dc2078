#include <algorithm>
#include <set>

#include "base/random.hpp"
#include "host/replay/distiller.hpp"
#include "host/replay/progress.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {

TEST_CASE("a distilled corpus shows every behaviour, and needs each of its entries") {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Random random(seed);
    Distiller distiller;
    std::vector<std::set<Behaviour>> shows(60);
    std::set<Behaviour> all;
    for (std::size_t entry = 0; entry < shows.size(); ++entry) {
      for (std::size_t count = random.below(8); count > 0; --count) shows[entry].insert(random.below(40));
      all.insert(shows[entry].begin(), shows[entry].end());
      distiller.add({std::to_string(entry)}, {shows[entry].begin(), shows[entry].end()});
    }
    std::multiset<Behaviour> shown;
    const auto chosen = distiller.choose();
    for (const Sequence& entry : chosen)
      shown.insert(shows[std::stoul(entry[0])].begin(), shows[std::stoul(entry[0])].end());
    REQUIRE(std::set(shown.begin(), shown.end()) == all);
    for (const Sequence& entry : chosen) {
      REQUIRE(
          std::ranges::any_of(shows[std::stoul(entry[0])], [&](Behaviour b) { return shown.count(b) == 1; }));
    }
  }
}

TEST_CASE("the progress line shows the share, the rate and the time left, and fits the screen") {
  CHECK_THAT(progress_line(500, 1000, 1, 2s, 80),
             contains("[====") && contains("50%  500/1,000 inputs  250/s  2") && contains("1 fault"));
  CHECK(progress_line(500, std::nullopt, 0, 2s, 80) == "500 inputs  250/s");
  for (std::size_t width = 1; width < 120; ++width)
    REQUIRE(progress_line(999, 1000, 12, 1h, width).size() <= width);
}

}  // namespace feeler::test

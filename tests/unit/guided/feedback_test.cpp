#include "host/search/guided/feedback.hpp"

#include "tests/support/catch.hpp"

namespace feeler::guided {
namespace {

TEST_CASE("a full set forgets its oldest key, and still tells new from old") {
  Seen seen;
  for (std::uint64_t key = 0; key < Seen::limit; ++key) seen.insert(key);
  CHECK(seen.is_full());
  CHECK(seen.insert(Seen::limit));
  CHECK_FALSE(seen.insert(Seen::limit));
  CHECK_FALSE(seen.contains(0));
  CHECK(seen.contains(1));
}

TEST_CASE("a path is as new as the newest of its state, pair and triple") {
  Feedback feedback;
  CHECK(feedback.foresee(StatePath{1, 2, 3}) == Novelty::high);
  CHECK(feedback.observe(StatePath{1, 2, 3}) == Novelty::high);
  CHECK(feedback.observe(StatePath{1, 4, 3}) == Novelty::medium);
  CHECK(feedback.observe(StatePath{1, 4, 5}) == Novelty::low);
  CHECK(feedback.observe(StatePath{1, 4, 5}) == Novelty::none);
}

}  // namespace
}  // namespace feeler::guided

#include "feeler/trie.h"

#include <vector>

#include "base/bytes.hpp"
#include "tests/support/catch.hpp"

namespace feeler {
namespace {

struct Trie {
  explicit Trie(std::uint16_t capacity) : nodes(capacity) { feeler_trie_init(&trie, nodes.data(), capacity); }
  int add(const char* word) { return feeler_trie_add(&trie, word); }
  feeler_verdict match(ByteView input, std::size_t start = 0) const {
    return feeler_trie_match(&trie, data_of(input), input.size(), start);
  }

  std::vector<feeler_trie_node> nodes;
  feeler_trie trie{};
};

TEST_CASE("the trie tells keywords from their beginnings, and finds the first wrong byte") {
  Trie trie(32);
  for (const char* word : {"done", "do", "while", "\xff"}) REQUIRE(trie.add(word) == 0);
  for (const char* word : {"do", "done", "while", "\xff"}) CHECK(trie.match(word).kind == FEELER_COMPLETE);
  for (const char* part : {"", "d", "don", "whil"}) CHECK(trie.match(part).kind == FEELER_INCOMPLETE);
  CHECK(trie.match("whale").kind == FEELER_INCORRECT);
  CHECK(trie.match("whale").offset == 2);
  CHECK(trie.match("done!").offset == 4);
  CHECK(trie.match("x=1;whi", 4).kind == FEELER_INCOMPLETE);
  CHECK(trie.match("x=1;whx", 4).offset == 6);
}

TEST_CASE("a word that does not fit leaves the trie as it was") {
  Trie trie(4);
  CHECK(trie.add("if") == 0);
  CHECK(trie.add("int") == -1);
  CHECK(trie.match("in").kind == FEELER_INCORRECT);
  CHECK(trie.add("in") == 0);
  CHECK(Trie(0).add("a") == -1);
  CHECK(Trie(0).match("a").kind == FEELER_INCORRECT);
}

}  // namespace
}  // namespace feeler

// Predicts which inputs would hit a fault that is known already, since each hit costs a reset.
//
// The inputs that hit one fault are generalised to what they share. A generalisation is dropped if
// it covers an input that the device has survived. The caller lets a few predicted inputs through,
// so a prediction that is too wide is found out, and cannot hide another bug for good.
#pragma once

#include <deque>

#include "host/core/query.hpp"

namespace feeler {

/// Matches inputs that start with `prefix`, then hold the bytes of `scattered` in order, and are
/// long enough.
struct InputPattern {
  Input prefix;
  Bytes scattered;
  std::size_t least_size = 0;

  static InputPattern of(const Input& input) { return {input, {}, input.size()}; }
  bool matches(ByteView input) const;
  /// A pattern that also matches `input`, and is as narrow as can be found.
  InputPattern widened(const Input& input) const;
};

class Avoidance {
 public:
  /// `by_itself` is false for the last input of a sequence, which the device often survives.
  void learn_hit(const std::string& signature, const Setup& setup, const Input& input, bool by_itself);
  /// A sample of the inputs that the device survived, and every predicted one that it did.
  void learn_survivor(const Setup& setup, const Input& input);

  void forget(const std::string& signature) {
    std::erase_if(rules_, [&](const Rule& rule) { return rule.signature == signature; });
  }

  bool empty() const { return rules_.empty(); }
  /// The signature of the fault that this input is expected to hit, or null.
  const std::string* predict(const Setup& setup, ByteView input) const;

 private:
  struct Rule {
    std::string signature;
    Setup setup;
    InputPattern pattern;
    Input first_hit;
    bool by_itself;
    bool exact = false;  ///< even adding to the first hit has proved harmless

    bool covers(const Setup& in, ByteView input) const;
  };

  std::deque<Rule> rules_;
  std::deque<std::pair<Setup, Input>> survivors_;
  std::deque<std::pair<Setup, Input>> counterexamples_;
};

}  // namespace feeler

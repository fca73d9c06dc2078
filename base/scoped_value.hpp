// Sets a variable for as long as it lives, and clears it after, since a task may be cancelled at any wait.
#pragma once

#include <utility>

namespace feeler {

template <class Value>
class ScopedValue {
 public:
  ScopedValue(Value& place, Value value) : place_(place) { place_ = std::move(value); }
  ~ScopedValue() { place_ = {}; }
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;

 private:
  Value& place_;
};

}  // namespace feeler

#include "host/triage/setup_shrink.hpp"

#include "host/core/carry.hpp"
#include "host/triage/shrink.hpp"

namespace feeler {
namespace {

/// Where a running counter is looked for.
constexpr std::size_t counter_window = 8;

bool try_instead(Sequence& messages, Sequence other, const CaseTest& test) {
  if (other == messages || !test.has_budget() || !test.holds(other)) return false;
  messages = std::move(other);
  return true;
}

/// The first byte in which the two differ, if the second counts on from the first there.
std::optional<std::size_t> counter_between(const Input& first, const Input& second) {
  const std::size_t at = common_prefix_size(first, second);
  if (at == 0 || at >= std::min({first.size(), second.size(), counter_window})) return std::nullopt;
  return byte_at(second, at) == ((byte_at(first, at) + 1) & 0xff) ? std::optional(at) : std::nullopt;
}

/// A step of a counted run cannot go by itself, since those after it would then be out of turn. The longest
/// step of the run also stands in for the others, as fewer long steps may fill as much as many short ones.
void shorten_counted_runs(Sequence& messages, const CaseTest& test) {
  for (std::size_t first = 0; first + 1 < messages.size(); ++first) {
    const auto at = counter_between(messages[first], messages[first + 1]);
    if (!at) continue;
    std::size_t end = first + 2, longest = first;
    while (end < messages.size() && counter_between(messages[end - 1], messages[end]) == at) ++end;
    for (std::size_t i = first; i < end; ++i)
      longest = messages[i].size() > messages[longest].size() ? i : longest;
    const Input model = messages[longest], last = messages[end - 1];
    const unsigned start = byte_at(messages[first], *at);
    std::size_t count = end - first;
    for (std::size_t fewer = count / 2; fewer > 0;) {
      Sequence run(count - fewer, model);
      if (run.size() > 1 && last.size() == model.size()) run.back() = last;
      for (std::size_t i = 0; i < run.size(); ++i) run[i][*at] = static_cast<char>(start + i);
      Sequence other = messages;
      const auto from = other.begin() + static_cast<long>(first);
      other.insert(other.erase(from, from + static_cast<long>(count)), run.begin(), run.end());
      if (try_instead(messages, std::move(other), test)) {
        count -= fewer;
        fewer = std::min(fewer, count - 1);
      } else {
        fewer /= 2;
      }
    }
    first += count - 1;
  }
}

/// A run may be long only because an earlier message gave a large size, so the two must shrink together.
void shorten_announced_runs(Sequence& messages, const CaseTest& test) {
  constexpr std::size_t messages_looked_back = 3;
  for (std::size_t first = 1; first + 1 < messages.size(); ++first) {
    const auto at = counter_between(messages[first], messages[first + 1]);
    if (!at) continue;
    std::size_t end = first + 2;
    while (end < messages.size() && counter_between(messages[end - 1], messages[end]) == at) ++end;
    Sequence shorter = messages;
    shorter.erase(shorter.begin() + static_cast<long>(first + 1), shorter.begin() + static_cast<long>(end));
    for (std::size_t step = first - std::min(first, messages_looked_back); step < first; ++step) {
      for (std::size_t byte = 1; byte < std::min(shorter[step].size(), counter_window); ++byte) {
        if (byte_at(shorter[step], byte) <= 1 || has_carry(shorter[step])) continue;
        Sequence other = shorter;
        other[step][byte] = 1;
        if (try_instead(messages, std::move(other), test)) return;
      }
    }
    first = end - 1;
  }
}

/// Single bytes, and each carried value as one piece.
Sequence pieces_of(const Input& message) {
  Sequence pieces;
  const auto carries = carries_in(message);
  auto next = carries.begin();
  for (std::size_t at = 0; at < message.size(); at += pieces.back().size()) {
    pieces.push_back(
        message.substr(at, next != carries.end() && next->text_at == at ? next++->text_size : 1));
  }
  return pieces;
}

}  // namespace

void shrink_steps(Sequence& messages, const CaseTest& test) {
  const auto holds = [&](Sequence fewer) { return test.holds(fewer); };
  // A fault may come before the last message, and then all that follow can go at once.
  for (std::size_t drop = messages.size() / 2; drop > 0;) {
    const bool dropped =
        try_instead(messages, {messages.begin(), messages.end() - static_cast<long>(drop)}, test);
    drop = dropped ? std::min(drop, messages.size() - 1) : drop / 2;
  }
  for (std::size_t before = 0; before != messages.size();) {
    before = messages.size();
    shorten_counted_runs(messages, test);
    shorten_announced_runs(messages, test);
    shrink(messages, 1, holds, test.has_budget);
    // Two messages may undo each other, as a log-out and a second log-in do.
    constexpr std::size_t longest_detour = 4, most_steps_searched = 24;
    for (std::size_t size = 2; size <= longest_detour && messages.size() <= most_steps_searched; ++size) {
      for (std::size_t at = 0; at + size < messages.size(); ++at) {
        Sequence other = messages;
        other.erase(other.begin() + static_cast<long>(at), other.begin() + static_cast<long>(at + size));
        try_instead(messages, std::move(other), test);
      }
    }
  }
}

void shrink_bytes(Sequence& messages, const CaseTest& test) {
  for (std::size_t i = messages.size(); i-- > 0 && test.has_budget();) {
    Sequence pieces = pieces_of(messages[i]);
    const auto holds = [&](const Sequence& fewer) {
      Sequence other = messages;
      other[i].clear();
      for (const Bytes& piece : fewer) other[i] += piece;
      return try_instead(messages, std::move(other), test);
    };
    shrink(pieces, 0, holds, test.has_budget);
  }
}

}  // namespace feeler

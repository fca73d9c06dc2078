#include "host/share/sharing.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <random>

#include "base/endian.hpp"
#include "base/words.hpp"
#include "host/share/shared_findings.hpp"

namespace feeler {
namespace {

using Kind = SharedItem::Kind;

constexpr Duration exchange_interval = 1s;
constexpr Duration boards_interval = 5min;
/// How long a host that has finished waits for others: for any, and for those that are ending too.
constexpr Duration wait_for_running = 3s, wait_for_ending = 2min;
constexpr std::size_t message_room = largest_message - 1024;
/// Bounds on what other hosts can make this one keep.
constexpr std::size_t most_inbox_weight = 64 << 20, most_findings = 10'000, most_hosts = 1024;

/// Such as "lab1-3fa29c". The random part tells apart campaigns on one machine, and cloned machines.
std::string choose_host_name(CampaignStore& store, const std::string& machine) {
  const std::string stem = machine.substr(0, std::min<std::size_t>(machine.find('.'), 32));
  std::string name =
      fmt::format("{}-{:06x}", is_plain_name(stem) ? stem : "host", std::random_device()() & 0xffffff);
  store.set(key::host, name);
  return name;
}

/// A folder keeps its name when it is moved, and a copy of it gets another.
std::string host_name_of(CampaignStore& store, const std::string& machine) {
  struct statx folder{};
  ::statx(AT_FDCWD, store.folder().c_str(), 0, STATX_INO | STATX_BTIME, &folder);
  const std::string here =
      fmt::format("{}-{}-{}", folder.stx_ino, folder.stx_btime.tv_sec, folder.stx_btime.tv_nsec);
  const bool is_copy = store.get(key::host_folder).value_or(here) != here;
  store.set(key::host_folder, here);
  const auto stored = store.get(key::host);
  return stored && is_plain_name(*stored) && !is_copy ? *stored : choose_host_name(store, machine);
}

Bytes pack(const std::unordered_set<std::uint64_t>& keys) {
  Bytes packed;
  for (const std::uint64_t key : keys) packed += little_endian_bytes(key, sizeof key);
  return packed;
}

std::unordered_set<std::uint64_t> unpack(ByteView packed) {
  std::unordered_set<std::uint64_t> keys;
  for (; packed.size() >= 8; packed.remove_prefix(8)) keys.insert(little_endian<std::uint64_t>(packed, 0));
  return keys;
}

}  // namespace

Sharing::Sharing(Campaign& campaign, std::unique_ptr<Journal> journal, const std::string& machine)
    : campaign_(campaign),
      journal_(std::move(journal)),
      machine_(machine),
      host_(host_name_of(campaign.store(), machine)),
      known_(unpack(campaign.store().get(key::shared_items).value_or(""))) {
  campaign.share([this](const std::string& firmware, const Case& valid) {
    known_.insert(valid_.emplace_back(SharedItem{Kind::valid, firmware, valid.setup, valid.input()}).hash());
  });
}

void Sharing::run() {
  while (!is_finishing_) {
    try_exchange();
    if (!is_finishing_) wake_.wait_until(clock_.now() + exchange_interval);
  }
  wind_up();
}

void Sharing::finish() {
  is_finishing_ = true;
  wake_.notify();
}

void Sharing::wind_up() {
  const Time start = clock_.now();
  while (try_exchange()) {
    const Duration wait = hosts_that_are(Kind::ending) != 0   ? wait_for_ending
                          : hosts_that_are(Kind::boards) != 0 ? wait_for_running
                                                              : 0s;
    if (clock_.now() - start >= wait) break;
    clock_.sleep_for(200ms);
  }
  campaign_.checkpoint();
  if (trouble_) note("not everything has been shared; the same command with --time 0 catches up");
}

std::size_t Sharing::hosts_that_are(Kind state) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(hosts_, [&](const auto& host) { return host.second == state; }));
}

bool Sharing::try_exchange() {
  const bool is_first = std::exchange(is_first_attempt_, false);
  // Only the journal's errors are waited out. The campaign folder's end the campaign.
  const auto reaches_server = [&](const std::function<void()>& call) {
    try {
      call();
      return true;
    } catch (const Error& error) {
      if (is_first && error.status() == ExitStatus::usage) throw;
      if (!trouble_) note(fmt::format("cannot share for now, and carrying on alone: {}", error.what()));
      trouble_ = error.what();
      forget_what_was_sent();
      return false;
    }
  };
  for (Journal::Page page{.is_last = false}; !page.is_last;) {
    if (!reaches_server([&] { page = journal_->read(); })) return false;
    take(page);
  }
  has_caught_up_ = true;
  const std::vector<Outgoing> news = collect();
  if (!reaches_server([&] { send(news); })) {
    return false;
  }
  if (trouble_ || is_first) note(fmt::format("sharing through {} as {}", journal_->name(), host_));
  trouble_.reset();
  if (std::exchange(known_saved_, known_.size()) != known_.size())
    campaign_.store().set(key::shared_items, pack(known_));
  return true;
}

/// A server that goes down may lose what it has just acknowledged. Only what is read back is sure.
void Sharing::forget_what_was_sent() {
  sent_keys_.clear();
  posted_boards_.reset();
  next_search_news_ = {};
}

bool Sharing::is_news(std::uint64_t key) const { return !posted_.contains(key) && !sent_keys_.contains(key); }

void Sharing::take(const Journal::Page& page) {
  if (page.is_first) {
    posted_.clear();
    forget_what_was_sent();
  }
  for (const Bytes& bytes : page.messages) {
    const auto message = decode_message(bytes);
    bool is_sound = message.has_value();
    for (std::size_t i = 0; message && i < message->items.size(); ++i)
      is_sound = take(message->items[i], message->host) && is_sound;
    if (!is_sound && damaged_++ == 0)
      note("dropped a message that is damaged, or is not feeler's; more are only counted");
  }
  deliver();
  // The campaign has ended, so no board is going to try them.
  if (is_finishing_) campaign_.close_findings();
}

bool Sharing::take(const SharedItem& item, const std::string& sender) {
  if (item.kind == Kind::finding) return take_finding(item, sender);
  if (item.kind >= Kind::boards) return take_boards(item, sender);
  const std::uint64_t key = item.hash();
  if (posted_.insert(key).second && !known_.contains(key) && inbox_weight_ < most_inbox_weight) {
    inbox_weight_ += item.weight();
    inbox_[item.firmware].push_back(item);
  }
  return true;
}

bool Sharing::take_finding(const SharedItem& item, const std::string& sender) {
  auto finding = unpack_finding(item, sender);
  if (!finding) return false;
  if (!posted_.insert(news_value_of(*finding)).second) return true;
  if (campaign_.findings().find(*finding) == nullptr &&
      campaign_.findings().entries().size() >= most_findings)
    return false;
  received_ += sender != host_ ? 1 : 0;
  campaign_.add_finding(for_this_host(std::move(*finding), campaign_.findings(), host_));
  return true;
}

bool Sharing::take_boards(const SharedItem& item, const std::string& sender) {
  const auto boards = decode_roster(item.content);
  if (!boards || (hosts_.size() >= most_hosts && !hosts_.contains(sender))) return false;
  if (sender == host_) {
    if (!has_caught_up_ || own_rosters_.contains(item.hash())) return true;
    // A cloned disk, or a copy of a folder that an older feeler named.
    host_ = choose_host_name(campaign_.store(), machine_);
    note(fmt::format("another host is called {} too, so this one is now {}", sender, host_));
    forget_what_was_sent();
  }
  // A host that was ending before we came has probably been killed since.
  hosts_[sender] = item.kind == Kind::ending && !has_caught_up_ ? Kind::boards : item.kind;
  campaign_.set_boards_of(sender, *boards);
  return true;
}

/// A search takes them as seeds, so nothing counts until one of our own boards has said so.
void Sharing::deliver() {
  for (const auto& [firmware, search] : campaign_.searches()) {
    const auto waiting = inbox_.extract(firmware);
    if (!waiting) continue;
    for (const SharedItem& item : waiting.mapped()) {
      inbox_weight_ -= item.weight();
      if (!known_.insert(item.hash()).second) continue;
      ++received_;
      if (item.kind == Kind::token) {
        search->add_token(item.content);
      } else {
        search->add_seed(item.as_case());
      }
    }
  }
}

std::vector<Sharing::Outgoing> Sharing::collect() {
  std::vector<Outgoing> news;
  // Until a board has answered, this host has nothing new to say.
  if (campaign_.strategy() == nullptr) return news;
  const Time now = clock_.now();
  const Roster boards = campaign_.own_boards();
  const Kind phase = is_finishing_ ? Kind::farewell : campaign_.is_ending() ? Kind::ending : Kind::boards;
  auto state = static_cast<std::uint64_t>(phase) << 8;
  for (const BoardRecord& board : boards)
    state = stable_hash(board.firmware, state + (board.trouble.empty() ? 0 : 1));
  if (std::exchange(posted_boards_, state) != state || now >= next_boards_) {
    news.push_back({{.kind = phase, .content = encode_roster(boards)}});
    own_rosters_.insert(news.back().item.hash());
    next_boards_ = now + boards_interval;
    if (is_finishing_) next_search_news_ = {};
  }
  for (const FindingRegistry::Entry& known : campaign_.findings().entries()) {
    if (known.is_pending) continue;
    const Finding finding = for_other_hosts(known.finding, boards, host_);
    const std::uint64_t key = news_value_of(finding);
    if (is_news(key)) news.push_back({{.kind = Kind::finding, .content = encode_finding(finding)}, key});
  }
  if (now >= next_search_news_) collect_search(news);
  // Whoever reads a farewell must have had everything else.
  if (!news.empty() && news.front().item.kind == Kind::farewell)
    std::rotate(news.begin(), news.begin() + 1, news.end());
  return news;
}

void Sharing::collect_search(std::vector<Outgoing>& news) {
  // Ever fewer and larger messages keep the journal quick to read for a host that joins late.
  next_search_news_ = clock_.now() + std::min<Duration>(campaign_.run_time() / 20, 1min);
  const auto offer = [&](const SharedItem& item) {
    const std::uint64_t key = item.hash();
    known_.insert(key);
    if (is_news(key) && !item.content.empty()) news.push_back({item, key});
  };
  for (const auto& [firmware, search] : campaign_.searches()) {
    const Learned learned = search->learned();
    for (const Bytes& token : learned.tokens) offer({Kind::token, firmware, {}, token});
    for (const LearnedState& state : learned.states)
      offer({Kind::prefix, firmware, state.setup, state.example});
  }
  std::ranges::for_each(valid_, offer);
}

void Sharing::send(const std::vector<Outgoing>& news) {
  for (auto next = news.begin(); next != news.end();) {
    SharedMessage message{host_};
    const auto first = next;
    for (std::size_t weight = 0; next != news.end() && weight + next->item.weight() <= message_room; ++next) {
      weight += next->item.weight();
      message.items.push_back(next->item);
    }
    if (message.items.empty()) {
      note(fmt::format("an item of {} is too large to share", count_of(next++->item.content.size(), "byte")));
    } else {
      journal_->append(encode_message(message));
    }
    for (auto done = first; done != next; ++done)
      sent_ += done->key && sent_keys_.insert(*done->key).second ? 1 : 0;
  }
}

std::string Sharing::describe() const {
  if (trouble_) return "alone for now: " + *trouble_;
  const std::size_t others = hosts_.size() - hosts_that_are(Kind::farewell);
  return fmt::format("{}, {} sent, {} received{}", count_of(others, "other host"), format_count(sent_),
                     format_count(received_),
                     damaged_ == 0 ? "" : ", " + count_of(damaged_, "damaged message"));
}

}  // namespace feeler

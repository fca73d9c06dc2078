#include "host/formats/corpus/inflate.hpp"

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/error.hpp"
#include "base/words.hpp"
#include "host/formats/corpus/limits.hpp"

namespace feeler {
namespace {

constexpr std::size_t packed_block_bytes = 64 << 10;
constexpr int zlib_wrapper = MAX_WBITS;
constexpr int gzip_wrapper = MAX_WBITS + 16;

class Inflater {
 public:
  struct Step {
    std::size_t used = 0, made = 0;
    bool ended = false, cut_short = false;
    std::string problem;
  };

  explicit Inflater(int wrapper) {
    if (inflateInit2(&state_, wrapper) != Z_OK) throw std::bad_alloc();
  }
  ~Inflater() { inflateEnd(&state_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  void restart() { inflateReset(&state_); }

  Step run(ByteView from, char* to, std::size_t size) {
    state_.next_in = data_of(from);
    state_.avail_in = from.size();
    state_.next_out = reinterpret_cast<Bytef*>(to);
    state_.avail_out = size;
    const int status = inflate(&state_, Z_NO_FLUSH);
    Step step{.used = from.size() - state_.avail_in,
              .made = size - state_.avail_out,
              .ended = status == Z_STREAM_END,
              .cut_short = status == Z_BUF_ERROR};
    if (step.cut_short) {
      step.problem = "the compressed data is cut short";
    } else if (status != Z_OK && !step.ended) {
      step.problem =
          fmt::format("the compressed data is damaged ({})", state_.msg ? state_.msg : zError(status));
    }
    return step;
  }

 private:
  z_stream state_{};
};

class Gunzip {
 public:
  Gunzip(ByteReader& packed, std::string name, std::function<void(const std::string&)> broken)
      : packed_(packed), name_(std::move(name)), broken_(std::move(broken)) {}

  std::size_t fill(char* to, std::size_t size) {
    while (!ended_) {
      const Inflater::Step step = inflater_.run(packed_.peek(packed_block_bytes), to, size);
      packed_.take(step.used);
      unpacked_ += step.made;
      refuse_bomb(packed_.taken(), unpacked_, name_, "if you trust it, unpack it with gunzip first");
      problem_ = step.problem;
      ended_ = !problem_.empty();
      if (step.ended) start_next_member();
      if (step.made > 0) return step.made;
    }
    if (!problem_.empty()) broken_(problem_);
    return 0;
  }

 private:
  void start_next_member() {
    inflater_.restart();
    // Tape-minded tools pad the last member with zeros.
    ended_ = packed_.peek(packed_block_bytes).find_first_not_of('\0') == ByteView::npos;
  }

  ByteReader& packed_;
  std::string name_;
  std::function<void(const std::string&)> broken_;
  Inflater inflater_{gzip_wrapper};
  std::uint64_t unpacked_ = 0;
  std::string problem_;
  bool ended_ = false;
};

}  // namespace

ByteReader gunzip(ByteReader& packed, std::string name, std::function<void(const std::string&)> broken) {
  const auto state = std::make_shared<Gunzip>(packed, std::move(name), std::move(broken));
  return ByteReader([state](char* to, std::size_t size) { return state->fill(to, size); });
}

Inflated inflate_block(ByteView packed, std::size_t limit) {
  Inflater inflater(zlib_wrapper);
  Bytes content;
  for (;;) {
    std::array<char, packed_block_bytes> block;
    const Inflater::Step step = inflater.run(packed, block.data(), block.size());
    if (step.cut_short) return {std::move(content), false};
    if (!step.problem.empty()) throw BrokenRecord{step.problem};
    packed.remove_prefix(step.used);
    content.append(block.data(), step.made);
    if (content.size() > limit) {
      throw BrokenRecord{
          fmt::format("a block unpacks to more than the limit of {} bytes", format_count(limit))};
    }
    if (step.ended) return {std::move(content), true};
  }
}

void refuse_bomb(std::uint64_t packed, std::uint64_t unpacked, const std::string& name,
                 const std::string& remedy) {
  if (unpacked <= corpus_limits::inflate_allowance + packed * corpus_limits::inflate_ratio) return;
  throw UsageError(fmt::format("{} unpacks to more than {} times its size, the limit for a log", name,
                               corpus_limits::inflate_ratio),
                   remedy);
}

}  // namespace feeler

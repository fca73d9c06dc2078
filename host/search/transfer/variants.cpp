#include "host/search/transfer/variants.hpp"

#include <algorithm>
#include <bit>

namespace feeler::transfer {
namespace {

/// How many blocks follow a changed request.
constexpr std::size_t most_following = 8;

Sequence joined(Sequence first, const Sequence& second, std::size_t count = SIZE_MAX) {
  first.insert(first.end(), second.begin(),
               second.begin() + static_cast<long>(std::min(count, second.size())));
  return first;
}

Bytes with_byte(Bytes request, std::size_t at, std::size_t value) {
  if (at < request.size()) request[at] = static_cast<char>(value);
  return request;
}

Bytes in_other_direction(const Bytes& start) {
  return with_byte(start, 0, sid::request_download + sid::request_upload - byte_at(start, 0));
}

class Lister {
 public:
  Lister(const Transfer& transfer, const Bytes& start, std::size_t longest)
      : transfer_(transfer),
        start_(start),
        fields_(Start::parse(transfer.protocol, start)),
        longest_(longest),
        valid_(transfer.steps_after(start, most_blocks)) {
    ends_ =
        byte_at(valid_.back(), 0) == sid::transfer_exit && (transfer.is_whole || fields_->size <= most_bytes);
    if (!ends_) valid_.resize(std::min<std::size_t>(valid_.size(), 2));
  }

  // The likeliest bugs come first, in case the budget runs out.
  std::vector<Variant> list() {
    const std::size_t count = valid_.size() - (ends_ ? 1 : 0);
    add(Change::other, valid_.size() - 1, valid_.back());
    vary_block(0);
    vary_order(0);
    if (fields_) vary_range(*fields_);
    if (ends_) vary_end(count);
    vary_formats();
    if (count > 1) {
      vary_block(1);
      vary_order(1);
    }
    skip_steps();
    wrap_counter();
    return std::move(variants_);
  }

 private:
  Setup before(std::size_t index) const { return joined(joined(transfer_.lead, {start_}), valid_, index); }

  /// Sends `request` after `index` valid steps, and goes on from the valid step `resume`.
  void add(Change change, std::size_t index, Bytes request, std::size_t resume = SIZE_MAX) {
    const Sequence rest(valid_.begin() + static_cast<long>(std::min(resume, valid_.size())), valid_.end());
    push({change, before(index), joined({std::move(request)}, rest, most_following)});
  }

  void add_start(Change change, const Bytes& request) {
    if (request != start_) push(variant_with(transfer_, change, request));
  }

  void push(Variant variant) {
    const auto is_same = [&](const Variant& other) {
      return other.steps[0] == variant.steps[0] && other.setup == variant.setup;
    };
    if (std::ranges::none_of(variants_, is_same)) variants_.push_back(std::move(variant));
  }

  void vary_block(std::size_t index) {
    const std::size_t maximum = transfer_.maximum, header = transfer_.header_size();
    const auto add_length = [&](std::size_t length) {
      const Bytes request = transfer_.block(index, length);
      if (request != valid_[index])
        add(length > maximum ? Change::long_block : Change::short_block, index, request, index + 1);
    };
    // ECUs differ on whether the maximum counts the header.
    for (std::size_t more = 1; more <= header + 1; ++more) add_length(maximum + more);
    for (const std::size_t length : {maximum + 16, 2 * maximum, std::min(longest_, 8 * maximum)})
      add_length(length);
    for (const std::size_t length : {header, std::size_t{1}, header + 1}) add_length(length);
    if (index == 0) {
      add_length(maximum);
      add_length(maximum - 1);
    }
    if (!transfer_.has_counter) return;
    for (const std::size_t counter : {index, index + 2, std::size_t{0}, std::size_t{0x80}, std::size_t{0xff}})
      add(Change::counter, index, with_byte(valid_[index], 1, counter), index);
    if (index == 0) return;
    // A repeated block is to be acknowledged and not written, whatever it holds.
    add(Change::counter, index, valid_[index - 1], index);
    add(Change::other, index, transfer_.block(index - 1, header + 1), index);
    add(Change::long_block, index, transfer_.block(index - 1, maximum + header + 1), index);
  }

  void vary_order(std::size_t index) {
    add(Change::other, index, transfer_.exit, index);
    add(Change::other, index, start_, index);
    add(Change::other, index, in_other_direction(start_), index);
    if (!fields_) return;
    // A start that is turned down may have replaced the running transfer's address or size all the same.
    Start other = *fields_;
    other.address = all_ones(other.address_width) & ~std::uint64_t{0xff};
    other.size = all_ones(other.size_width);
    add(Change::other, index, other.encode(), index);
    other = *fields_;
    other.size = 1;
    add(Change::other, index, other.encode(), index);
  }

  void vary_range(const Start& valid) {
    const std::uint64_t top = all_ones(valid.address_width), largest = all_ones(valid.size_width);
    const auto add_range = [&](Change change, std::uint64_t address, std::uint64_t size) {
      Start other = valid;
      other.address = address;
      other.size = size;
      add_start(change, other.encode());
    };
    const std::uint64_t address = valid.address, size = valid.size, zero = 0;
    // The first few make the end of the range wrap around.
    for (const std::uint64_t other : {zero - address, zero - address + size, largest, largest / 2 + 1, zero,
                                      zero + 1, size - 1, size + 1, 2 * size, size + 0x10000, largest / 2}) {
      add_range(Change::size, address, other);
    }
    for (const std::uint64_t other : {zero - size, zero - size + 0x100, top, top / 2 + 1, zero, address - 1,
                                      address + 1, address - size, address + size}) {
      add_range(Change::address, other, size);
    }
    add_range(Change::address, top, largest);
    // Less than was announced, and then a full block.
    Start small = valid;
    small.size = 1;
    if (!transfer_.is_upload())
      push({Change::beyond_size,
            joined(transfer_.lead, {small.encode()}),
            {transfer_.block(0, transfer_.maximum)}});
  }

  void vary_end(std::size_t count) {
    const std::size_t last = count - 1, size = valid_[last].size();
    add(size < transfer_.maximum ? Change::beyond_size : Change::long_block, last,
        transfer_.block(last, size + 1), count);
    if (size < transfer_.maximum)
      add(Change::beyond_size, last, transfer_.block(last, transfer_.maximum), count);
    if (size > transfer_.header_size())
      add(Change::short_block, last, transfer_.block(last, size - 1), count);
    const Bytes one_more = transfer_.block(count, valid_[0].size());
    add(Change::beyond_size, count, one_more, count);
    add(Change::beyond_size, count, transfer_.block(count, transfer_.header_size() + 1), count);
    for (const std::size_t more :
         {std::size_t{1}, std::size_t{4}, std::min(longest_, 2 * transfer_.maximum) - 1})
      add(Change::other, count, one_byte(sid::transfer_exit) + Bytes(more, '\xff'));
    add(Change::other, count, one_byte(sid::transfer_exit));
    add(Change::other, count + 1, one_more);
    add(Change::other, count + 1, valid_[0]);
    add(Change::other, count + 1, transfer_.exit);
    add(Change::other, count + 1, start_, 0);
  }

  void vary_formats() {
    add_start(Change::other, in_other_direction(start_));
    for (std::size_t size = 1; size < start_.size(); ++size)
      add_start(Change::format, start_.substr(0, size));
    for (const std::size_t more : {1, 32}) add_start(Change::format, start_ + Bytes(more, '\xff'));
    if (!fields_) {
      for (std::size_t at = 1; at < start_.size(); ++at) {
        for (const unsigned value : {0x00, 0x80, 0xff})
          add_start(Change::other, with_byte(start_, at, value));
      }
      return;
    }
    Start other = *fields_;
    for (const unsigned format : {0x00, 0x01, 0x10, 0x11, 0x0f, 0xf0, 0xff}) {
      other.data_format = static_cast<std::uint8_t>(format);
      add_start(Change::format, other.encode());
    }
    if (!other.has_widths) return;
    // Widths that the request's length does not bear out, and then widths that it does.
    for (const unsigned widths : {0x00, 0x11, 0x0f, 0xf0, 0xff})
      add_start(Change::format, with_byte(start_, 2, widths));
    for (const std::size_t width : {0, 1, 2, 5, 8, 9, 15}) {
      for (std::size_t Start::* field : {&Start::address_width, &Start::size_width}) {
        other = *fields_;
        other.*field = width;
        add_start(Change::format, other.encode());
      }
    }
  }

  /// A transfer that was never started, and one that lacks the last of the steps before it.
  void skip_steps() {
    for (const Bytes& request : {valid_[0], transfer_.block(255, valid_[0].size()), transfer_.exit})
      push({Change::other, transfer_.lead, {request}});
    Setup lead = transfer_.lead;
    for (int dropped = 0; dropped < 3 && !lead.empty(); ++dropped) {
      lead.pop_back();
      if (!lead.empty() && is_seed_request(lead.back())) lead.pop_back();
      push({Change::other, lead, joined({start_}, valid_, most_following)});
    }
  }

  /// The counter goes from FF to 00, which short blocks reach even in a short transfer.
  void wrap_counter() {
    constexpr std::size_t before_wrap = 254, past_wrap = 258, usual_write_size = 16;
    if (!transfer_.has_counter || !fields_ || fields_->size < past_wrap || transfer_.is_upload()) return;
    const std::size_t data =
        std::bit_floor(std::min<std::size_t>(fields_->size / past_wrap, usual_write_size));
    Variant variant{Change::other, before(0), {}};
    for (std::size_t index = 0; index < past_wrap; ++index) {
      (index < before_wrap ? variant.setup : variant.steps)
          .push_back(transfer_.block(index, std::min(transfer_.maximum, transfer_.header_size() + data)));
    }
    push(std::move(variant));
  }

  const Transfer& transfer_;
  Bytes start_;
  std::optional<Start> fields_;
  std::size_t longest_;
  Sequence valid_;     ///< the steps after the start
  bool ends_ = false;  ///< the last of them is the exit
  std::vector<Variant> variants_;
};

/// Near the number, or near a power of two.
std::uint64_t number_near(std::uint64_t number, std::size_t width, Random& random) {
  const std::uint64_t power = std::uint64_t{1} << random.below(8 * width);
  const std::uint64_t choices[] = {number + power, number - power, number ^ power,
                                   power,          power - 1,      0 - power};
  return random.pick(choices);
}

}  // namespace

std::vector<Variant> listed_variants(const Transfer& transfer, const Bytes& start, std::size_t longest) {
  return Lister(transfer, start, longest).list();
}

Variant variant_with(const Transfer& transfer, Change change, const Bytes& start) {
  return {change, transfer.lead, joined({start}, transfer.steps_after(start, most_following))};
}

Variant random_variant(const Transfer& transfer, const Bytes& start, std::size_t longest, Random& random) {
  auto fields = Start::parse(transfer.protocol, start);
  if (fields && random.chance(0.4)) {
    const bool moves = random.chance(0.5);
    if (moves) fields->address = number_near(fields->address, fields->address_width, random);
    if (!moves || random.chance(0.5)) fields->size = number_near(fields->size, fields->size_width, random);
    if (random.chance(0.1)) fields->data_format = static_cast<std::uint8_t>(random.below(0x100));
    return variant_with(transfer, moves ? Change::address : Change::size, fields->encode());
  }
  Variant variant{Change::other, joined(transfer.lead, {start}), transfer.steps_after(start, most_following)};
  Sequence& steps = variant.steps;
  const std::size_t at = random.below(steps.size());
  if (random.chance(0.3)) {
    const Bytes inserted = random.chance(0.3) ? start : random.pick(steps);
    steps.insert(steps.begin() + static_cast<long>(at), inserted);
    return variant;
  }
  Bytes& step = steps[at];
  if (random.chance(0.5)) step.resize(1 + random.below(std::min(longest, transfer.maximum + 8)), '\xff');
  if (step.size() > transfer.maximum) variant.change = Change::long_block;
  // The first block often holds a header that the ECU reads.
  for (std::size_t count = 1 + random.below(4); count > 0 && step.size() > 1; --count) {
    const std::size_t within = random.chance(0.7) ? std::min<std::size_t>(step.size(), 18) : step.size();
    step[1 + random.below(within - 1)] = static_cast<char>(number_near(0, 1, random));
  }
  return variant;
}

}  // namespace feeler::transfer

#include "host/board/emulator.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace feeler {
namespace {

constexpr Duration start_time = 20s;
constexpr std::size_t kept_output = 16 << 10;

std::string find_pty(const std::string& output) {
  constexpr std::string_view folder = "/dev/pts/";
  const std::size_t start = output.find(folder);
  if (start == std::string::npos) return "";
  const std::size_t end = output.find_first_not_of("0123456789", start + folder.size());
  return end == std::string::npos ? "" : output.substr(start, end - start);
}

void fill_in(std::string& text, std::string_view placeholder, const std::function<std::string()>& value) {
  for (std::size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos;) {
    const std::string filling = value();
    text.replace(at, placeholder.size(), filling);
    at += filling.size();
  }
}

}  // namespace

Emulator::Emulator(RealClock& clock, CommandLine command, Path folder)
    : clock_(clock), command_(std::move(command)), folder_(std::move(folder)) {}

bool Emulator::is_running() { return process_ && !process_->wait(clock_.now()); }

void Emulator::stop() {
  output_reader_ = Task();
  process_.reset();
  output_.clear();
}

void Emulator::start() {
  stop();
  process_.emplace(clock_, expand(command_), folder_);
  // It must be read to the end, or the emulator would block.
  output_reader_ = clock_.spawn([this] {
    for (;;) {
      const Bytes bytes = process_->stream().read(never);
      if (output_.size() < kept_output) output_ += bytes;
    }
  });
}

std::unique_ptr<Link> Emulator::open_when_ready(const LinkOpener& open) {
  if (!is_configured()) return open();
  if (!is_running()) start();
  for (const Time deadline = clock_.now() + start_time;;) {
    try {
      return open();
    } catch (const LinkError&) {
      if (clock_.now() >= deadline) throw;
    }
    check_alive(10ms);
  }
}

void Emulator::check_alive(Duration wait) {
  if (!process_) return;
  const auto end = process_->wait(clock_.now() + wait);
  if (output_.size() < kept_output) output_ += process_->take_errors();
  if (end) {
    throw LinkError(fmt::format("the emulator {} {}{}", command_[0], end->describe(), last_words(output_)),
                    "check the command under [emulator]");
  }
}

std::string Emulator::expand(std::string text) {
  fill_in(text, "{tmp}", [&] { return (temporary_ ? *temporary_ : temporary_.emplace()).path().string(); });
  fill_in(text, "{pty}", [&] {
    std::string pty = find_pty(output_);
    if (pty.empty()) {
      throw LinkError("no emulator has printed a path for {pty}",
                      "with QEMU, add -chardev pty to [emulator]");
    }
    return pty;
  });
  return text;
}

CommandLine Emulator::expand(CommandLine command) {
  for (std::string& word : command) word = expand(word);
  return command;
}

}  // namespace feeler

// DBC files. Whatever signals one describes, writing them stays inside their frame.
#include "host/injection/dbc.hpp"

#include "host/formats/text.hpp"
#include "tests/fuzz/fuzz.hpp"

void feeler::fuzz::read(ByteView content) {
  for (const dbc::Message& message : dbc::parse(normalise_text(content), "input")) {
    if (message.size > fd_frame_size || message.id.value > CanId::max_extended) std::abort();
    Bytes data(message.size, '\0');
    for (const dbc::Signal& signal : message.signals) {
      if (signal.most - signal.least > signal.mask()) std::abort();
      signal.write(data, signal.most);
    }
  }
}

/* nanopb decodes the configuration message of the search benchmark, and encodes it again. */
#include <pb_encode.h>

#include "../../search/subjects/debian/nanopb.c"
#include "subject.h"

uint32_t subject(const uint8_t* data, size_t size) {
  uint32_t digest = 0;
  Config config = {0};
  uint8_t encoded[512];
  pb_istream_t input = pb_istream_from_buffer(data, size);
  pb_ostream_t output = pb_ostream_from_buffer(encoded, sizeof encoded);
  if (pb_decode(&input, &Config_msg, &config)) pb_encode(&output, &Config_msg, &config);
  add_bytes(&digest, encoded, output.bytes_written);
  add_text(&digest, input.errmsg);
  add_number(&digest, (long)input.bytes_left);
  return digest;
}

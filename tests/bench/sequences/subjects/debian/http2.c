/* An HTTP/2 server just after the client's preface. A message is one frame after its length, which the
 * adapter adds. It is incorrect if the server hangs up, and blocked once it has. */
#include <nghttp2/nghttp2.h>

#include "feeler/shim.h"

enum { HEADER_SIZE = 6 };

static nghttp2_session* session;
static uint16_t sent; /* the type and the error code of the last frame */
static int has_hung_up;

static int answer(nghttp2_session* from, const nghttp2_frame* frame, void* user) {
  static const nghttp2_nv status = {(uint8_t*)":status", (uint8_t*)"200", 7, 3, NGHTTP2_NV_FLAG_NONE};
  if (frame->hd.type <= NGHTTP2_HEADERS && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
    nghttp2_submit_response(from, frame->hd.stream_id, &status, 1, NULL);
  return 0;
}

static int note_sent(nghttp2_session* from, const nghttp2_frame* frame, void* user) {
  sent = (uint16_t)((frame->hd.type + 1) << 8);
  if (frame->hd.type == NGHTTP2_RST_STREAM) sent |= frame->rst_stream.error_code;
  if (frame->hd.type == NGHTTP2_GOAWAY) sent |= frame->goaway.error_code, has_hung_up = 1;
  return 0;
}

static void exchange(const uint8_t* data, size_t size) {
  const uint8_t* reply = NULL;
  if (!has_hung_up && nghttp2_session_mem_recv(session, data, size) < 0) has_hung_up = 1;
  while (!has_hung_up && nghttp2_session_mem_send(session, &reply) > 0) continue;
}

void feeler_reset(void) {
  static const uint8_t preface[] = NGHTTP2_CLIENT_MAGIC "\0\0\0\4\0\0\0\0\0"; /* and empty SETTINGS */
  static nghttp2_session_callbacks* callbacks;
  if (!callbacks) {
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, answer);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, note_sent);
  }
  nghttp2_session_del(session);
  nghttp2_session_server_new(&session, callbacks, NULL);
  has_hung_up = 0;
  exchange(preface, sizeof preface - 1);
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  if (size < HEADER_SIZE) return feeler_incomplete();
  if (has_hung_up) return feeler_blocked();
  const uint8_t length[] = {0, (uint8_t)((size - HEADER_SIZE) >> 8), (uint8_t)(size - HEADER_SIZE)};
  sent = 0;
  exchange(length, sizeof length);
  exchange(data, size);
  return feeler_with_detail(has_hung_up ? feeler_incorrect() : feeler_complete(), sent);
}

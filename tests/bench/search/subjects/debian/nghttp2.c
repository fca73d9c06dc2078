/* An HTTP/2 server just after the client's preface. The input is any number of frames. It is incorrect
 * if the server hangs up, and incomplete if it ends within a frame. */
#include <nghttp2/nghttp2.h>

#include "feeler/shim.h"

enum { FRAME_HEADER = 9 };

typedef struct {
  size_t framed; /* bytes of the frames that have begun */
  uint16_t error;
} progress;

static int begin_frame(nghttp2_session* session, const nghttp2_frame_hd* header, void* user) {
  ((progress*)user)->framed += FRAME_HEADER + header->length;
  return 0;
}

static int note_sent(nghttp2_session* session, const nghttp2_frame* frame, void* user) {
  if (frame->hd.type == NGHTTP2_GOAWAY) ((progress*)user)->error = (uint16_t)frame->goaway.error_code;
  return 0;
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  static const uint8_t preface[] = NGHTTP2_CLIENT_MAGIC "\0\0\0\4\0\0\0\0\0"; /* and empty SETTINGS */
  static nghttp2_session_callbacks* callbacks;
  if (!callbacks) {
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_begin_frame_callback(callbacks, begin_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, note_sent);
  }
  nghttp2_session* session = NULL;
  progress seen = {0, 0};
  const uint8_t* reply = NULL;
  nghttp2_session_server_new(&session, callbacks, &seen);
  nghttp2_session_mem_recv(session, preface, sizeof preface - 1);
  seen.framed = 0;
  const ssize_t taken = nghttp2_session_mem_recv(session, data, size);
  while (taken >= 0 && nghttp2_session_mem_send(session, &reply) > 0) continue;
  nghttp2_session_del(session);
  if (taken < 0 || seen.error) return feeler_with_detail(feeler_incorrect(), seen.error);
  return size > 0 && seen.framed == size ? feeler_complete() : feeler_incomplete();
}

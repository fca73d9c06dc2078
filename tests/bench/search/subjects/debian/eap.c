/* lwIP's PPP client while it authenticates by EAP. The input is one EAP packet. The library returns
 * nothing, so its log and its reply give the verdict. */
#include <netif/ppp/ppp_opts.h>
/* After its options. */
#include <netif/ppp/ppp_impl.h>
#include <string.h>

#include "feeler/shim.h"

static const char* complaint;
static uint16_t reply_type;

void ppp_error(const char* format, ...) { complaint = format; }
void ppp_warn(const char* format, ...) { complaint = format; }
void ppp_info(const char* format, ...) {}
void ppp_dbglog(const char* format, ...) {}
void auth_withpeer_fail(ppp_pcb* pcb, int protocol) {}
void auth_withpeer_success(ppp_pcb* pcb, int protocol, int flavour) {}
void sys_timeout(u32_t milliseconds, sys_timeout_handler handler, void* user) {}
void sys_untimeout(sys_timeout_handler handler, void* user) {}

int get_secret(ppp_pcb* pcb, const char* client, const char* server, char* secret, int* size, int is_server) {
  *size = (int)strlen(strcpy(secret, "password"));
  return 1;
}

err_t ppp_write(ppp_pcb* pcb, struct pbuf* packet) {
  reply_type = pbuf_get_at(packet, PPP_HDRLEN + EAP_HEADERLEN);
  pbuf_free(packet);
  return ERR_OK;
}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  static ppp_pcb pcb;
  if (size < EAP_HEADERLEN || size < (size_t)(data[2] << 8 | data[3])) return feeler_incomplete();
  memset(&pcb, 0, sizeof pcb);
  complaint = NULL;
  reply_type = 0;
  eap_protent.init(&pcb);
  eap_protent.lowerup(&pcb);
  eap_authwithpeer(&pcb, "device");
  eap_protent.input(&pcb, (u_char*)data, (int)size);
  if (complaint) return feeler_with_reply(feeler_incorrect(), complaint, strlen(complaint));
  return feeler_with_detail(feeler_complete(), reply_type);
}

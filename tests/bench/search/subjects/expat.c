/* expat. An input is incomplete if it fails only on being told that no more will come. */
#include <expat.h>

#include "feeler/shim.h"

static void take_start(void* user, const XML_Char* name, const XML_Char** attributes) {
  (void)user, (void)name, (void)attributes;
}
static void take_end(void* user, const XML_Char* name) { (void)user, (void)name; }
static void take_text(void* user, const XML_Char* text, int size) { (void)user, (void)text, (void)size; }

feeler_verdict feeler_target(const uint8_t* data, size_t size) {
  static XML_Parser parser;
  feeler_verdict verdict = feeler_complete();
  if (!parser) parser = XML_ParserCreate(NULL);
  XML_ParserReset(parser, NULL);
  XML_SetHashSalt(parser, 1);
  XML_SetElementHandler(parser, take_start, take_end);
  XML_SetCharacterDataHandler(parser, take_text);
  if (XML_Parse(parser, (const char*)data, (int)size, 0) != XML_STATUS_OK) {
    const XML_Index good = XML_GetCurrentByteIndex(parser);
    verdict = feeler_incorrect_at(good < 0 ? 0 : (size_t)good);
  } else if (XML_Parse(parser, NULL, 0, 1) != XML_STATUS_OK) {
    verdict = feeler_incomplete();
  }
  return feeler_with_detail(verdict, (uint16_t)XML_GetErrorCode(parser));
}

#include <expat.h>

#include "subject.h"

static void on_start(void* digest, const XML_Char* name, const XML_Char** attributes) {
  add_text(digest, name);
  while (*attributes) add_text(digest, *attributes++);
}

static void on_name(void* digest, const XML_Char* name) { add_text(digest, name); }
static void on_text(void* digest, const XML_Char* text, int size) { add_bytes(digest, text, size); }

uint32_t subject(const uint8_t* data, size_t size) {
  uint32_t digest = 0;
  XML_Parser parser = XML_ParserCreate(NULL);
  XML_SetHashSalt(parser, 1);
  XML_SetUserData(parser, &digest);
  XML_SetElementHandler(parser, on_start, on_name);
  XML_SetCharacterDataHandler(parser, on_text);
  XML_SetCommentHandler(parser, on_name);
  XML_Parse(parser, (const char*)data, (int)size, 1);
  add_number(&digest, XML_GetErrorCode(parser));
  add_number(&digest, XML_GetCurrentByteIndex(parser));
  XML_ParserFree(parser);
  return digest;
}

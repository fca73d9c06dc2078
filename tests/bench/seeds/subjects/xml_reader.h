/* Reads a document with libxml2, which is kept from printing and from opening any file. */
#ifndef XML_READER_H
#define XML_READER_H

#include <libxml/parser.h>

#include "subject.h"

static inline void on_error(void* digest, xmlErrorPtr error) {
  add_number(digest, error->code);
  add_number(digest, error->line);
  add_text(digest, error->message);
}

static inline xmlParserInputPtr load_nothing(const char* url, const char* id, xmlParserCtxtPtr context) {
  (void)url, (void)id, (void)context;
  return NULL;
}

static inline void start_library(void) {
  xmlInitParser();
  xmlSetExternalEntityLoader(load_nothing);
}

static inline xmlDocPtr read_document(uint32_t* digest, const uint8_t* data, size_t size) {
  xmlSetStructuredErrorFunc(digest, on_error);
  return xmlReadMemory((const char*)data, (int)size, NULL, NULL, XML_PARSE_NONET);
}

#endif

#include <libxslt/xslt.h>
#include <libxslt/xsltInternals.h>
#include <libxslt/xsltutils.h>

#include "xml_reader.h"

static void on_message(void* digest, const char* format, ...) { add_text(digest, format); }

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  (void)argc, (void)argv;
  start_library();
  xsltInit();
  return 0;
}

uint32_t subject(const uint8_t* data, size_t size) {
  uint32_t digest = 0;
  xsltSetGenericErrorFunc(&digest, on_message);
  xmlDocPtr document = read_document(&digest, data, size);
  xsltStylesheetPtr sheet = xsltParseStylesheetDoc(document);
  add_number(&digest, sheet != NULL);
  if (sheet) {
    xsltFreeStylesheet(sheet);
  } else {
    xmlFreeDoc(document);
  }
  return digest;
}

#include "xml_reader.h"

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  (void)argc, (void)argv;
  start_library();
  return 0;
}

static void add_nodes(uint32_t* digest, xmlNodePtr node) {
  for (; node; node = node->next) {
    add_number(digest, node->type);
    add_text(digest, node->name);
    if (node->type == XML_TEXT_NODE) add_text(digest, node->content);
    if (node->type == XML_ELEMENT_NODE || node->type == XML_DTD_NODE) add_nodes(digest, node->children);
  }
}

uint32_t subject(const uint8_t* data, size_t size) {
  uint32_t digest = 0;
  xmlDocPtr document = read_document(&digest, data, size);
  if (document) add_nodes(&digest, document->children);
  xmlFreeDoc(document);
  return digest;
}

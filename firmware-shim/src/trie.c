#include "feeler/trie.h"

#ifdef FEELER_SHIM_ENABLE

static uint16_t child_of(const feeler_trie* trie, uint16_t parent, uint8_t byte) {
  uint16_t node = trie->nodes[parent].child;
  while (node && trie->nodes[node].byte != byte) node = trie->nodes[node].sibling;
  return node;
}

static uint16_t add_node(feeler_trie* trie, uint8_t byte, uint16_t sibling) {
  feeler_trie_node* node = &trie->nodes[trie->used];
  node->child = 0;
  node->sibling = sibling;
  node->byte = byte;
  node->ends_word = 0;
  return trie->used++;
}

void feeler_trie_init(feeler_trie* trie, feeler_trie_node* nodes, uint16_t capacity) {
  trie->nodes = nodes;
  trie->used = 0;
  trie->capacity = capacity;
  if (capacity) add_node(trie, 0, 0);
}

int feeler_trie_add(feeler_trie* trie, const char* word) {
  uint16_t node = 0;
  size_t missing = 0;
  if (!trie->used) return -1;
  for (; *word; ++word) {
    const uint16_t child = child_of(trie, node, (uint8_t)*word);
    if (!child) break;
    node = child;
  }
  while (word[missing]) ++missing;
  if (missing > (size_t)(trie->capacity - trie->used)) return -1;
  for (; *word; ++word) {
    const uint16_t child = add_node(trie, (uint8_t)*word, trie->nodes[node].child);
    trie->nodes[node].child = child;
    node = child;
  }
  trie->nodes[node].ends_word = 1;
  return 0;
}

feeler_verdict feeler_trie_match(const feeler_trie* trie, const uint8_t* data, size_t size, size_t start) {
  uint16_t node = 0;
  if (!trie->used) return feeler_incorrect_at(start);
  for (; start < size; ++start) {
    node = child_of(trie, node, data[start]);
    if (!node) return feeler_incorrect_at(start);
  }
  return trie->nodes[node].ends_word ? feeler_complete() : feeler_incomplete();
}

#endif

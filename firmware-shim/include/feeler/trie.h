/* A keyword trie, which gives a lexer verdicts on parts of words.
 *
 * A lexer that rejects "whi" as it rejects "whx" hides "while" behind 256^5 guesses. Where it fails
 * on a word, ask the trie instead, and each letter takes one sweep:
 *
 *   static feeler_trie_node nodes[16];           one for each letter, and one more
 *   static feeler_trie keywords;
 *   feeler_trie_init(&keywords, nodes, 16);
 *   feeler_trie_add(&keywords, "while");
 *
 *   return feeler_trie_match(&keywords, data, size, word_start);
 *
 * Without FEELER_SHIM_ENABLE it compiles to nothing, and no word matches.
 */
#ifndef FEELER_TRIE_H
#define FEELER_TRIE_H

#include "feeler/shim.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Every field is private. A link of 0 leads nowhere, since node 0 is the root. */
typedef struct {
  uint16_t child, sibling;
  uint8_t byte, ends_word;
} feeler_trie_node;

typedef struct {
  feeler_trie_node* nodes;
  uint16_t used, capacity;
} feeler_trie;

#ifdef FEELER_SHIM_ENABLE

void feeler_trie_init(feeler_trie* trie, feeler_trie_node* nodes, uint16_t capacity);

/* Returns 0, or -1 if the nodes do not suffice; the trie is then unchanged. */
int feeler_trie_add(feeler_trie* trie, const char* word);

/* Judges the bytes from `start` to the end of the input: complete if they are a keyword, incomplete
 * if they begin one, and otherwise incorrect at the first byte that fits none. */
feeler_verdict feeler_trie_match(const feeler_trie* trie, const uint8_t* data, size_t size, size_t start);

#else

static inline void feeler_trie_init(feeler_trie* trie, feeler_trie_node* nodes, uint16_t capacity) {
  (void)trie, (void)nodes, (void)capacity;
}
static inline int feeler_trie_add(feeler_trie* trie, const char* word) {
  (void)trie, (void)word;
  return 0;
}
static inline feeler_verdict feeler_trie_match(const feeler_trie* trie, const uint8_t* data, size_t size,
                                               size_t start) {
  (void)trie, (void)data, (void)size;
  return feeler_incorrect_at(start);
}

#endif

#ifdef __cplusplus
}
#endif

#endif

/* Streams. Where the entry is main(), standard input and any file that it opens hold the input.
 * What is written goes nowhere. */
#include "model.h"

enum { AT_END = 0x20 }; /* newlib's __SEOF */

static model_file standard_files[3];
model_file* stdin = &standard_files[0];
model_file* stdout = &standard_files[1];
model_file* stderr = &standard_files[2];

/* The start of newlib's struct _reent. */
static struct reent {
  int error;
  model_file* files[3];
} reent = {0, {&standard_files[0], &standard_files[1], &standard_files[2]}};
struct reent* _impure_ptr = &reent;

int* __errno_location(void) { return &reent.error; }
int* __errno(void) { return &reent.error; }

model_file* fopen(const char* name, const char* mode) {
  (void)name, (void)mode;
  return feeler_model_input() ? malloc(sizeof(model_file)) : NULL;
}
ALIAS(fopen64, fopen);

int open(const char* name, int flags, ...) {
  (void)name, (void)flags;
  return feeler_model_input() ? 3 : -1;
}
ALIAS(open64, open);

int fgetc(model_file* file) {
  if (file->position < feeler_model_input_size()) return feeler_model_input()[file->position++];
  file->flags |= AT_END;
  return MODEL_EOF;
}
ALIAS(getc, fgetc);
ALIAS(getc_unlocked, fgetc);

int getchar(void) { return fgetc(stdin); }

int ungetc(int c, model_file* file) {
  if (c == MODEL_EOF || file->position == 0) return MODEL_EOF;
  --file->position;
  file->flags = 0;
  return c;
}

size_t fread(void* to, size_t size, size_t count, model_file* file) {
  const size_t all = feeler_model_input_size();
  size_t bytes = size * count;
  if (bytes == 0) return 0;
  if (file->position + bytes > all) {
    bytes = file->position < all ? all - file->position : 0;
    file->flags |= AT_END;
  }
  memcpy(to, feeler_model_input() + file->position, bytes);
  file->position += bytes;
  return bytes / size;
}

ptrdiff_t read(int descriptor, void* to, size_t size) {
  (void)descriptor;
  return (ptrdiff_t)fread(to, 1, size, stdin);
}

char* fgets(char* to, int room, model_file* file) {
  int size = 0;
  for (int c = 0; size + 1 < room && c != '\n' && (c = fgetc(file)) != MODEL_EOF;) to[size++] = (char)c;
  if (size == 0) return NULL;
  to[size] = 0;
  return to;
}

char* gets(char* to) {
  if (!fgets(to, INT_MAX, stdin)) return NULL;
  const size_t size = strlen(to);
  if (size > 0 && to[size - 1] == '\n') to[size - 1] = 0;
  return to;
}

ptrdiff_t getdelim(char** line, size_t* room, int delimiter, model_file* file) {
  const size_t needed = feeler_model_concrete(feeler_model_input_size()) + 1;
  if (!*line || *room < needed) {
    *line = realloc(*line, needed);
    *room = needed;
  }
  ptrdiff_t size = 0;
  for (int c = MODEL_EOF; c != delimiter && (c = fgetc(file)) != MODEL_EOF;) (*line)[size++] = (char)c;
  (*line)[size] = 0;
  return size > 0 ? size : -1;
}

ptrdiff_t getline(char** line, size_t* room, model_file* file) { return getdelim(line, room, '\n', file); }

int fseek(model_file* file, long offset, int whence) {
  file->position = offset + (whence == 0 ? 0 : whence == 1 ? file->position : feeler_model_input_size());
  file->flags = 0;
  return 0;
}

long ftell(model_file* file) { return (long)file->position; }
void rewind(model_file* file) { fseek(file, 0, 0); }
int feof(model_file* file) { return file->flags & AT_END; }
void clearerr(model_file* file) { file->flags = 0; }

int ferror(model_file* file) {
  (void)file;
  return 0;
}

int putchar(int c) { return (unsigned char)c; }
int puts(const char* text) { return (int)strlen(text) + 1; }

int fputc(int c, model_file* file) {
  (void)file;
  return (unsigned char)c;
}
ALIAS(putc, fputc);

int fputs(const char* text, model_file* file) {
  (void)file;
  return (int)strlen(text);
}

size_t fwrite(const void* from, size_t size, size_t count, model_file* file) {
  (void)from, (void)size, (void)file;
  return count;
}

ptrdiff_t write(int descriptor, const void* from, size_t size) {
  (void)descriptor, (void)from;
  return (ptrdiff_t)size;
}

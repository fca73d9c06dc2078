/* <ctype.h>, with the tables that glibc's and newlib's macros index. */
#include "model.h"

#define IN(c, low, high) ((c) >= (low) && (c) <= (high))
#define UPPER(c) IN(c, 'A', 'Z')
#define LOWER(c) IN(c, 'a', 'z')
#define DIGIT(c) IN(c, '0', '9')
#define ALNUM(c) (UPPER(c) || LOWER(c) || DIGIT(c))
#define HEX_LETTER(c) (IN(c, 'A', 'F') || IN(c, 'a', 'f'))
#define SPACE(c) ((c) == ' ' || IN(c, 9, 13))
#define CONTROL(c) (IN(c, 0, 31) || (c) == 127)
#define PUNCT(c) (IN(c, 33, 126) && !ALNUM(c))

#define CLASSES(c)                                                                                \
  (UPPER(c) | LOWER(c) << 1 | (UPPER(c) || LOWER(c)) << 2 | DIGIT(c) << 3 |                       \
   (DIGIT(c) || HEX_LETTER(c)) << 4 | SPACE(c) << 5 | IN(c, 32, 126) << 6 | IN(c, 33, 126) << 7 | \
   ((c) == ' ' || (c) == 9) << 8 | CONTROL(c) << 9 | PUNCT(c) << 10 | ALNUM(c) << 11)
/* glibc keeps its bits in network order. */
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define GLIBC_ORDER(bits) (bits)
#else
#define GLIBC_ORDER(bits) __builtin_bswap16(bits)
#endif
#define GLIBC(c) GLIBC_ORDER(CLASSES(c))
#define NEWLIB(c)                                                                               \
  (UPPER(c) | LOWER(c) << 1 | DIGIT(c) << 2 | SPACE(c) << 3 | PUNCT(c) << 4 | CONTROL(c) << 5 | \
   HEX_LETTER(c) << 6 | ((c) == ' ') << 7)
#define TO_LOWER(c) (UPPER(c) ? (c) + 32 : (c) < -1 ? (c) + 256 : (c))
#define TO_UPPER(c) (LOWER(c) ? (c) - 32 : (c) < -1 ? (c) + 256 : (c))
#define DIGIT_VALUE(c) (DIGIT(c) ? (c) - '0' : UPPER(c) ? (c) - 'A' + 10 : LOWER(c) ? (c) - 'a' + 10 : 99)

#define ROW4(f, c) f(c), f((c) + 1), f((c) + 2), f((c) + 3)
#define ROW16(f, c) ROW4(f, c), ROW4(f, (c) + 4), ROW4(f, (c) + 8), ROW4(f, (c) + 12)
#define ROW64(f, c) ROW16(f, c), ROW16(f, (c) + 16), ROW16(f, (c) + 32), ROW16(f, (c) + 48)
#define ROW128(f, c) ROW64(f, c), ROW64(f, (c) + 64)

/* For characters from -128 to 255. */
static const unsigned short classes[384] = {[128] = ROW128(GLIBC, 0)};
static const int32_t lower_case[384] = {ROW128(TO_LOWER, -128), ROW128(TO_LOWER, 0), ROW128(TO_LOWER, 128)};
static const int32_t upper_case[384] = {ROW128(TO_UPPER, -128), ROW128(TO_UPPER, 0), ROW128(TO_UPPER, 128)};
static const unsigned char digit_values[256] = {ROW128(DIGIT_VALUE, 0), ROW128(DIGIT_VALUE, 128)};

static const unsigned short* const classes_at_zero = classes + 128;
static const int32_t* const lower_case_at_zero = lower_case + 128;
static const int32_t* const upper_case_at_zero = upper_case + 128;
const unsigned short* const* __ctype_b_loc(void) { return &classes_at_zero; }
const int32_t* const* __ctype_tolower_loc(void) { return &lower_case_at_zero; }
const int32_t* const* __ctype_toupper_loc(void) { return &upper_case_at_zero; }

const unsigned char _ctype_[257] = {0, ROW128(NEWLIB, 0)};
const unsigned char* const __ctype_ptr__ = _ctype_;
const unsigned char* __locale_ctype_ptr(void) { return _ctype_; }

#define CLASSIFIER(name, bit) \
  int name(int c) { return classes[128 + (unsigned char)c] & GLIBC_ORDER(1 << (bit)); }
CLASSIFIER(isupper, 0)
CLASSIFIER(islower, 1)
CLASSIFIER(isalpha, 2)
CLASSIFIER(isdigit, 3)
CLASSIFIER(isxdigit, 4)
CLASSIFIER(isspace, 5)
CLASSIFIER(isprint, 6)
CLASSIFIER(isgraph, 7)
CLASSIFIER(isblank, 8)
CLASSIFIER(iscntrl, 9)
CLASSIFIER(ispunct, 10)
CLASSIFIER(isalnum, 11)

int isascii(int c) { return (unsigned)c < 128; }
int tolower(int c) { return c + 32 * ((unsigned)c - 'A' < 26); }
int toupper(int c) { return c - 32 * ((unsigned)c - 'a' < 26); }
int feeler_model_digit(int c) { return digit_values[(unsigned char)c]; }

/* Mbed TLS parses an X.509 certificate in DER. */
#include <mbedtls/x509_crt.h>

#include "subject.h"

uint32_t subject(const uint8_t* data, size_t size) {
  uint32_t digest = 0;
  mbedtls_x509_crt certificate;
  mbedtls_x509_crt_init(&certificate);
  add_number(&digest, mbedtls_x509_crt_parse_der(&certificate, data, size));
  add_bytes(&digest, certificate.subject_raw.p, certificate.subject_raw.len);
  mbedtls_x509_crt_free(&certificate);
  return digest;
}

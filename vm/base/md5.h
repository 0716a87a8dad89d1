/* vm/base/md5.h - the MD5 digest (RFC 1321). It derives identifiers from names, and protects nothing. */
#pragma once

#include "vm/base/base.h"

enum { MD5_BYTES = 16 };

void md5(const void *message, size_t size_bytes, uint8_t digest[MD5_BYTES]);

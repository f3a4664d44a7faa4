// What libelf needs from a C library and MinGW's lacks. Backstall gives it only bytes that are already in memory,
// so the calls for file descriptors just fail.

#pragma once

#include <errno.h>

#define HAVE_ERR_H 1
#define HAVE_DECL_MEMPCPY 1
#define HAVE_GCC_STRUCT 1
#define HAVE_FALLTHROUGH 1
#include <eu-config.h>

#define __BEGIN_DECLS
#define __END_DECLS
#define dgettext(domain, text) (text)
#define bswap_16 __builtin_bswap16
#define bswap_32 __builtin_bswap32
#define bswap_64 __builtin_bswap64

#define UNSUPPORTED (errno = ENOSYS, -1)
#define pread(...) UNSUPPORTED
#define pwrite(...) UNSUPPORTED
#define fcntl(...) UNSUPPORTED
#define munmap(...) UNSUPPORTED
#define MAP_FAILED ((void*)-1)
#define mmap(...) MAP_FAILED

#include "policies/stream_copy.hpp"

#include <cstdint>
#include <cstring>
#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace backstall::policies {

void stream_copy(std::byte* destination, const std::byte* source, std::size_t size) {
#if defined(__SSE2__)
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kPrefetchAhead = 2048;
  if (size >= 16 * kLine) {
    const std::size_t lead = (kLine - reinterpret_cast<std::uintptr_t>(destination) % kLine) % kLine;
    std::memcpy(destination, source, lead);
    std::size_t done = lead;
    for (; done + kLine <= size; done += kLine) {
      if (done + kPrefetchAhead < size) __builtin_prefetch(source + done + kPrefetchAhead, 0, 2);
      const auto* from = reinterpret_cast<const __m128i*>(source + done);
      auto* to = reinterpret_cast<__m128i*>(destination + done);
#pragma GCC unroll 4
      for (int part = 0; part < 4; ++part) _mm_stream_si128(to + part, _mm_loadu_si128(from + part));
    }
    std::memcpy(destination + done, source + done, size - done);
    _mm_sfence();
    return;
  }
#endif
  std::memcpy(destination, source, size);
}

}  // namespace backstall::policies

#include "policies/stream_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#if defined(__SSE2__)
#include <immintrin.h>
#endif

namespace backstall::policies {
namespace {

constexpr std::size_t kLine = 64;
constexpr std::size_t kPrefetchAhead = 2048;

#if defined(__SSE2__)
struct Sse2 {
  static void copy_line(std::byte* destination, const std::byte* source) {
    const auto* from = reinterpret_cast<const __m128i*>(source);
    auto* to = reinterpret_cast<__m128i*>(destination);
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) _mm_stream_si128(to + part, _mm_loadu_si128(from + part));
  }
};

struct Avx512 {
  [[gnu::target("avx512f")]] static void copy_line(std::byte* destination, const std::byte* source) {
    _mm512_stream_si512(reinterpret_cast<__m512i*>(destination), _mm512_loadu_si512(source));
  }
};

template <class Instructions, class ReadAhead>
void stream_lines(std::byte* destination, const std::byte* source, std::size_t size, ReadAhead read_ahead) {
  const std::size_t lead = (kLine - reinterpret_cast<std::uintptr_t>(destination) % kLine) % kLine;
  std::memcpy(destination, source, lead);
  std::size_t done = lead;
  for (; done + kLine <= size; done += kLine) {
    read_ahead(done);
    Instructions::copy_line(destination + done, source + done);
  }
  std::memcpy(destination + done, source + done, size - done);
  _mm_sfence();
}

bool can_use_avx512() {
#if defined(__OPTIMIZE__)
  // Processors that have AVX-512 without this extension lower their clock for it, and so slow the program.
  return __builtin_cpu_supports("avx512vbmi2");
#else
  // Unoptimised code keeps vectors on the stack, which MinGW does not align for them (GCC's bug 54412).
  return false;
#endif
}

template <class ReadAhead>
[[gnu::target("avx512f"), gnu::flatten]] void stream_lines_by_avx512(std::byte* destination,
                                                                     const std::byte* source,
                                                                     std::size_t size, ReadAhead read_ahead) {
  stream_lines<Avx512>(destination, source, size, read_ahead);
}
#endif

// `read_ahead` gets the offset of each line that is about to be copied. It must be inlined early, or GCC
// drops it as having no effect.
template <class ReadAhead>
void copy_lines(std::byte* destination, const std::byte* source, std::size_t size,
                [[maybe_unused]] ReadAhead read_ahead) {
#if defined(__SSE2__)
  if (size >= 16 * kLine) {
    if (can_use_avx512()) return stream_lines_by_avx512(destination, source, size, read_ahead);
    return stream_lines<Sse2>(destination, source, size, read_ahead);
  }
#endif
  std::memcpy(destination, source, size);
}

}  // namespace

void stream_copy(std::byte* destination, const std::byte* source, std::size_t size) {
  copy_lines(
      destination, source, size, [=](std::size_t done) __attribute__((always_inline)) {
        if (done + kPrefetchAhead < size) __builtin_prefetch(source + done + kPrefetchAhead, 0, 2);
      });
}

// While one block of pages is copied, the next is fetched, two lines from each of its pages in turn. Only the
// reads take turns: writes that did would be four times slower on AMD's processors.
void stream_copy_reading_pages_ahead(std::byte* destination, const std::byte* source, std::size_t size) {
  constexpr std::size_t kPage = 4096;
  constexpr std::size_t kPages = 8;
  constexpr std::size_t kBlock = kPages * kPage;
  constexpr std::size_t kPair = 2 * kLine;
  copy_lines(
      destination, source, size, [=](std::size_t done) __attribute__((always_inline)) {
        const std::size_t pair = done % kBlock / kPair;
        const std::size_t ahead =
            (done / kBlock + 1) * kBlock + pair % kPages * kPage + pair / kPages * kPair + done % kPair;
        if (ahead < size) __builtin_prefetch(source + ahead, 0, 2);
        if (done + kPrefetchAhead < std::min(kBlock, size))
          __builtin_prefetch(source + done + kPrefetchAhead, 0, 2);
      });
}

}  // namespace backstall::policies

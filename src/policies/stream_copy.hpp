// A memory copy that bypasses the CPU's caches.

#pragma once

#include <cstddef>

namespace backstall::policies {

// Like memcpy. A large copy through the caches would only evict the program's own data.
void stream_copy(std::byte* destination, const std::byte* source, std::size_t size);
// The same, but it reads ahead in eight pages at once. That takes about a tenth less time on Intel's servers,
// and a twentieth more on AMD's.
void stream_copy_reading_pages_ahead(std::byte* destination, const std::byte* source, std::size_t size);

}  // namespace backstall::policies

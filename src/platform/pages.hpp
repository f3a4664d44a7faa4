#pragma once

#include <cstddef>
#include <span>

namespace backstall::platform {

// Whether most of a few pages, picked across the range, have never been touched.
bool mostly_untouched(std::span<std::byte> range);

// Asks for huge pages in the aligned inside of the range. That splits the mapping, so it must be our own.
void prefer_huge_pages(std::span<std::byte> range);

// Makes the range's pages present and writable. Its contents stay as they are.
void prefault(std::span<std::byte> range);

// Copies from memory that another thread may have unmapped. False if any of it is gone.
bool copy_if_mapped(std::span<std::byte> destination, const std::byte* source);

}  // namespace backstall::platform

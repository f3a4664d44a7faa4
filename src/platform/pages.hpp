// Queries and hints about the pages behind a range of memory.

#pragma once

#include <cstddef>
#include <span>

namespace backstall::platform {

// Samples a few pages across the range, and tells whether most of them have never been touched.
bool mostly_untouched(std::span<std::byte> range);

// Asks for huge pages for the aligned part of the range. That splits the mapping, which the program could
// see, so the memory must be Backstall's own.
void prefer_huge_pages(std::span<std::byte> range);

// The same for memory of the program's that is about to be filled. It acts only if the range makes up nearly
// all of one private, anonymous mapping, and then on that whole mapping, so that none is split. It respects a
// program that has refused huge pages.
void prefer_huge_pages_for_whole_mapping(std::span<std::byte> range);

// False if a part of the range has no mapping.
bool is_mapped(std::span<std::byte> range);

// Makes the range's pages present and writable. Its contents stay as they are.
void prefault(std::span<std::byte> range);

// Fills `destination` from up to 1,024 ranges that another thread may have unmapped. False if any is gone.
bool copy_if_mapped(std::span<std::byte> destination, std::span<const std::span<const std::byte>> sources);

}  // namespace backstall::platform

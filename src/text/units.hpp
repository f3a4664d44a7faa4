// Formats times, sizes, rates and counts for people, to three significant digits.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace backstall {

std::string time_text(Nanos time);
std::string bytes_text(std::uint64_t bytes);
std::string rate_text(double bytes_per_second);
std::string percent_text(double share);
// "1 call", "1,603 calls".
std::string count_text(std::uint64_t count, std::string_view noun);

template <class Part, class Whole>
double share_of(Part part, Whole whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

}  // namespace backstall

// Writes a report as text, for a terminal or a file.

#pragma once

#include "report/merged.hpp"
#include "text/screen.hpp"

namespace backstall::report {

inline constexpr std::size_t kLabelWidth = 9;
// With this many rows in each table, and this many findings in full, a report stays on one screen.
inline constexpr std::size_t kUsualTop = 4;

void write_text(const Summary& summary, Screen& screen, std::size_t top = kUsualTop);
void write_text(const Merged& merged, Screen& screen, std::size_t top = kUsualTop);

}  // namespace backstall::report

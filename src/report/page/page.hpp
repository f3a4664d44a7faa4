// Writes a report as an HTML page.

#pragma once

#include "report/merged.hpp"

namespace backstall::report {

// The page is one file that holds its scripts, styles and data.
std::string to_html(const Merged& merged);

}  // namespace backstall::report

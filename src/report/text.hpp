// Writes a report as text, for a terminal or a file.

#pragma once

#include "report/merged.hpp"
#include "text/screen.hpp"

namespace backstall::report {

void write_text(const Summary& summary, Screen& screen);
void write_text(const Merged& merged, Screen& screen);

}  // namespace backstall::report

// Notes for the user from any process of a run, such as on a child that Backstall could not enter.

#pragma once

#include <string>

#include "settings/settings.hpp"

namespace backstall {

// Puts the sentence into the debug log, and into the recording if there is one.
void leave_note(const Settings& settings, const std::string& sentence);

}  // namespace backstall

// Writing to the standard streams.

#pragma once

#include <string>
#include <string_view>

#include "platform/streams.hpp"
#include "text/screen.hpp"

namespace backstall::cli {

// Prints "backstall: " and the message to standard error.
void print_error(const std::string& message);
// Throws std::system_error if the text cannot all be written.
void print_output(std::string_view text);

// An empty screen with the width and the colours that suit the stream.
Screen screen_for(platform::StandardStream stream);

}  // namespace backstall::cli

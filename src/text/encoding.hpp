// Turns the bytes of a text file into UTF-8.

#pragma once

#include <string>
#include <string_view>

namespace backstall {

// Gives the text as UTF-8, without a byte-order mark. UTF-16 in either byte order, with or without a mark, is
// converted into `storage`; any other text is returned as a part of `bytes`. Throws std::runtime_error for
// UTF-16 of more than 256 MiB.
std::string_view decode_text(std::string_view bytes, std::string& storage);

}  // namespace backstall

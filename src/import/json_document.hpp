// Parses a JSON document that may be cut short, or pasted among other text.

#pragma once

#include <nlohmann/json_fwd.hpp>

#include "import/run_builder.hpp"

namespace backstall::imports {

// Parses the object in `text`, and ignores any prose around it. If the object is cut short, its complete
// lists and objects are kept. Throws if it is too large or too deep.
nlohmann::json parse_json_document(std::string_view text, RunBuilder& builder);

}  // namespace backstall::imports

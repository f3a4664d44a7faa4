#include "import/json_document.hpp"

#include <nlohmann/json.hpp>

namespace backstall::imports {
namespace {

constexpr std::size_t kMaxJsonBytes = 128 << 20;
constexpr std::size_t kMaxJsonSigns = 5'000'000;
constexpr std::size_t kMaxJsonDepth = 128;

// Returns whether the document was complete.
bool end_at_last_closed_value(std::string& document) {
  std::string closers;
  std::size_t last_close = 0;
  std::string closers_there;
  std::size_t signs = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < document.size(); ++i) {
    const char letter = document[i];
    if (in_string && letter == '\\') ++i;
    in_string = in_string != (letter == '"');
    if (in_string || std::string_view("{}[],:").find(letter) == std::string_view::npos) continue;
    if (++signs > kMaxJsonSigns)
      throw LineError(line_number_at(document, i),
                      "the JSON has more than 5,000,000 brackets, commas and colons");
    if (letter == '{' || letter == '[') closers.insert(0, 1, letter == '{' ? '}' : ']');
    if (closers.size() > kMaxJsonDepth)
      throw LineError(line_number_at(document, i), "the JSON is nested more than 128 deep");
    if (letter != '}' && letter != ']') continue;
    closers.erase(0, 1);
    closers_there = closers;
    last_close = i + 1;
    if (closers.empty()) break;
  }
  if (last_close > 0) document.replace(last_close, std::string::npos, closers_there);
  return closers.empty();
}

}  // namespace

nlohmann::json parse_json_document(std::string_view text, RunBuilder& builder) {
  if (text.size() > kMaxJsonBytes) throw std::runtime_error("it is JSON and larger than 128 MiB");
  std::string document = unquoted_document(text, "{");
  const std::size_t last_line = line_number_at(document, document.find_last_not_of(" \r\n"));
  const bool whole = end_at_last_closed_value(document);
  try {
    nlohmann::json parsed = nlohmann::json::parse(document);
    if (!whole) builder.warn(last_line, "ends the JSON too early; what is whole before it is read");
    return parsed;
  } catch (const nlohmann::json::parse_error& error) {
    const std::string_view cause = after(after(error.what(), "column"), ": ");
    throw LineError(line_number_at(document, error.byte - 1),
                    "the JSON is damaged: " + std::string(cause.substr(0, 160)));
  } catch (const nlohmann::json::exception& error) {
    throw std::runtime_error("the JSON is damaged: " + std::string(after(error.what(), "] ").substr(0, 160)));
  }
}

}  // namespace backstall::imports

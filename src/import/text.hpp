// Reads text as people save and paste it: in UTF-8 or UTF-16, and perhaps quoted in a forum post.

#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace backstall::imports {

// Returns UTF-8 without a byte-order mark. The result points into `bytes`, or into `storage` if the input was
// UTF-16.
std::string_view decode(std::string_view bytes, std::string& storage);

struct Line {
  std::string_view text;  // Valid until the next line is read.
  std::size_t number = 0;
  bool may_be_cut = false;      // The file ends in this line, without a line break.
  std::size_t quote_depth = 0;  // How many ">" stood before it.
};

// Gives the lines that are not blank, without the quote marks and typographic characters that a forum adds.
class Lines {
 public:
  explicit Lines(std::string_view text);
  bool next(Line& line);

 private:
  std::string_view rest_;
  char separator_;
  std::size_t number_ = 0;
  std::string plain_;
};

// A JSON or XML document from its first `opening` on, without a forum's quote marks. Its lines keep their
// numbers.
std::string unquoted_document(std::string_view text, std::string_view opening);

std::size_t line_number_at(std::string_view text, std::size_t offset);

class LineError : public std::runtime_error {
 public:
  LineError(std::size_t line, const std::string& cause)
      : std::runtime_error("line " + std::to_string(line) + ": " + cause) {}
};

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
std::string_view trimmed(std::string_view text, std::string_view signs = " \t\r");
// What follows the first `mark`; empty if there is none.
std::string_view after(std::string_view text, std::string_view mark);
// The start of a value, in quotes, for a message.
std::string excerpt(std::string_view text);
// "file.cl:12", without the folders.
std::string source_place(std::string_view path, std::string_view line);

}  // namespace backstall::imports

#include "import/text.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "text/encoding.hpp"

namespace backstall::imports {
namespace {

constexpr std::size_t kMaxTextBytes = 512 << 20;
constexpr std::size_t kMaxLineBytes = 1 << 20;

std::string_view without_quoting(std::string_view line) {
  while (true) {
    line = trimmed(line, " \t\r`");
    const bool is_tag = line.starts_with("[code") || line.starts_with("[quote") ||
                        line.starts_with("[CODE") || line.starts_with("[QUOTE") ||
                        line.starts_with("<pre>") || line.starts_with("<code>");
    if (is_tag) {
      line.remove_prefix(std::min(line.find_first_of("]>"), line.size() - 1) + 1);
    } else if (line.starts_with('>') || line.starts_with("| ")) {
      line.remove_prefix(1);
    } else {
      break;
    }
  }
  if (!line.ends_with(']') && !line.ends_with('>')) return line;
  for (const std::string_view tag : {"</pre>", "</code>", "[/quote]", "[/QUOTE]", "[/code]", "[/CODE]"}) {
    if (line.ends_with(tag)) line.remove_suffix(tag.size());
  }
  return line;
}

bool may_have_typography(std::string_view line) {
  bool found = false;
  for (const char letter : line)
    found |=
        static_cast<unsigned char>(letter) >= 0x80 || letter == '&' || letter == '\\' || letter == '\x1b';
  return found;
}

void undo_typography(std::string_view line, std::string& plain) {
  constexpr auto kForms = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"\u2018", "'"},  {"\u2019", "'"},   {"\u201c", "\""}, {"\u201d", "\""}, {"\u2026", "..."},
       {"\u2013", "--"}, {"\u00d7", "x"},   {"\u00a0", " "},  {"\u202f", " "},  {"\u200b", ""},
       {"\ufeff", ""},   {"\u2192", "-->"}, {"&gt;", ">"},    {"&#39;", "'"},   {"&nbsp;", " "},
       {"\\[", "["},     {"\\]", "]"},      {"\\_", "_"},     {"\\*", "*"},     {"\\`", "`"},
       {"\u2212", "-"}});
  plain.clear();
  while (!line.empty()) {
    // Skip an escape sequence that sets a terminal's colour.
    if (line.starts_with("\x1b[")) {
      line.remove_prefix(std::min(line.find_first_not_of("0123456789;", 2), line.size() - 1) + 1);
      continue;
    }
    const auto* form =
        !may_have_typography(line.substr(0, 1))
            ? kForms.end()
            : std::ranges::find_if(kForms, [&](const auto& each) { return line.starts_with(each.first); });
    plain += form != kForms.end() ? form->second : line.substr(0, 1);
    line.remove_prefix(form != kForms.end() ? form->first.size() : 1);
  }
}

}  // namespace

std::string_view decode(std::string_view bytes, std::string& storage) {
  if (bytes.size() > kMaxTextBytes) throw std::runtime_error("it is no recording, and larger than 512 MiB");
  bytes = decode_text(bytes, storage);
  // The end-of-file mark of DOS, and the padding that a crash leaves.
  return bytes.substr(0, bytes.find_last_not_of(std::string_view("\x1a\0", 2)) + 1);
}

Lines::Lines(std::string_view text)
    : rest_(text),
      separator_(text.substr(0, kMaxLineBytes).find('\n') < text.size() - 1 || !contains(text, "\r") ? '\n'
                                                                                                     : '\r') {
}

bool Lines::next(Line& line) {
  while (!rest_.empty()) {
    std::string_view text = rest_.substr(0, rest_.find(separator_));
    line.may_be_cut = text.size() == rest_.size();
    line.number = ++number_;
    rest_.remove_prefix(std::min(text.size() + 1, rest_.size()));
    if (text.size() > kMaxLineBytes) throw LineError(number_, "it is longer than 1 MiB");
    if (text.ends_with('\n')) text.remove_suffix(1);
    if (may_have_typography(text)) {
      undo_typography(text, plain_);
      text = plain_;
    }
    line.text = without_quoting(text);
    if (line.text.empty()) continue;
    const std::string_view margin = text.substr(0, static_cast<std::size_t>(line.text.data() - text.data()));
    line.quote_depth = static_cast<std::size_t>(std::ranges::count(margin, '>'));
    return true;
  }
  return false;
}

std::string unquoted_document(std::string_view text, std::string_view opening) {
  const std::size_t start = text.find(opening);
  if (start == std::string_view::npos) return {};
  std::string document(line_number_at(text, start) - 1, '\n');
  const std::string_view before = text.substr(0, start);
  if (!trimmed(before.substr(before.rfind('\n') + 1)).starts_with('>'))
    return document.append(text.substr(start));
  bool in_margin = false;
  for (const char letter : text.substr(start)) {
    in_margin = letter == '\n' || (in_margin && (letter == '>' || letter == ' '));
    if (!in_margin || letter == '\n') document += letter;
  }
  return document;
}

std::size_t line_number_at(std::string_view text, std::size_t offset) {
  return static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n')) + 1;
}

std::string_view trimmed(std::string_view text, std::string_view signs) {
  const auto is_sign = [&](char letter) { return std::ranges::find(signs, letter) != signs.end(); };
  while (!text.empty() && is_sign(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_sign(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view after(std::string_view text, std::string_view mark) {
  const std::size_t place = text.find(mark);
  return place == std::string_view::npos ? std::string_view() : text.substr(place + mark.size());
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kMaxLetters = 40;
  return '"' + std::string(text.substr(0, kMaxLetters)) + (text.size() > kMaxLetters ? "...\"" : "\"");
}

std::string source_place(std::string_view path, std::string_view line) {
  constexpr std::size_t kMaxLetters = 256;
  std::string place(path.substr(path.find_last_of("/\\") + 1, kMaxLetters));
  return place.empty() || line.empty() ? place : place.append(":").append(line.substr(0, 10));
}

}  // namespace backstall::imports

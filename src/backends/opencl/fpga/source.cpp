#include "backends/opencl/fpga/source.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <utility>
#include <vector>

#include "backends/opencl/fpga/prelude.hpp"

namespace backstall::opencl::fpga {
namespace {

constexpr std::string_view kCountedHalf =
    "#ifdef BACKSTALL_COUNTERS\n#pragma clang diagnostic ignored \"-Weverything\"\n";
constexpr std::string_view kOriginalHalf = "\n\n#else // BACKSTALL_COUNTERS\n#line 1\n";
constexpr std::string_view kEndOfHalves = "\n\n#endif\n";

bool is_use_of_channel(std::string_view word) {
  return word == "read_channel_intel" || word == "read_channel_nb_intel" || word == "write_channel_intel" ||
         word == "write_channel_nb_intel";
}

bool is_identifier_character(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

struct Token {
  std::string_view text;
  std::size_t directive;  // The number of its preprocessor directive, or 0 if it is in none.

  [[nodiscard]] bool is_identifier() const { return is_identifier_character(text.front()); }
  [[nodiscard]] bool is_kernel() const { return text == "kernel" || text == "__kernel"; }
};

// The length of the literal, identifier or punctuation mark at the start of `rest`.
std::size_t token_length(std::string_view rest) {
  std::size_t length = 1;
  if (rest.front() == '"' || rest.front() == '\'') {
    while (length < rest.size() && rest[length] != rest.front() && rest[length] != '\n')
      length += rest[length] == '\\' ? 2 : 1;
    return std::min(length + (length < rest.size() && rest[length] != '\n' ? 1 : 0), rest.size());
  }
  while (is_identifier_character(rest.front()) && length < rest.size() &&
         is_identifier_character(rest[length]))
    ++length;
  return length;
}

std::vector<Token> tokens_of(std::string_view rest) {
  std::vector<Token> tokens;
  std::size_t directives = 0;
  bool in_directive = false;
  const auto skip = [&](std::size_t count) { rest.remove_prefix(std::min(count, rest.size())); };
  while (!rest.empty()) {
    if (rest.starts_with("//")) {
      skip(rest.find('\n'));
    } else if (rest.starts_with("/*")) {
      skip(std::min(rest.find("*/", 2), rest.size()) + 2);
    } else if (rest.starts_with("\\\n") || rest.starts_with("\\\r\n")) {
      skip(rest.find('\n') + 1);
    } else if (std::isspace(static_cast<unsigned char>(rest.front())) != 0) {
      in_directive = in_directive && rest.front() != '\n';
      skip(1);
    } else {
      if (rest.front() == '#' && !std::exchange(in_directive, true)) ++directives;
      tokens.push_back({rest.substr(0, token_length(rest)), in_directive ? directives : 0});
      skip(tokens.back().text.size());
    }
  }
  return tokens;
}

// Collects the edits for one list of tokens: those of one directive, or all those outside directives.
class Marker {
 public:
  using Edits = std::map<const char*, std::pair<std::size_t, std::string>>;

  Marker(const std::vector<Token>& tokens, Edits& edits)
      : tokens_(tokens), edits_(edits), closers_(tokens.size()) {
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (at(i) == "(" || at(i) == "[" || at(i) == "{") open.push_back(i);
      if (open.empty() || (at(i) != ")" && at(i) != "]" && at(i) != "}")) continue;
      closers_[open.back()] = i;
      open.pop_back();
    }
  }

  void mark() {
    for (std::size_t i = 0, declaration = 0; i < tokens_.size(); ++i) {
      if (at(i) == ";" || at(i) == "}") declaration = i + 1;
      if (tokens_[i].is_kernel()) mark_kernel(declaration, i);
      if (is_use_of_channel(at(i))) mark_subscripts(i);
    }
  }

 private:
  [[nodiscard]] std::string_view at(std::size_t i) const { return i < tokens_.size() ? tokens_[i].text : ""; }
  void replace(std::size_t i, std::string text) { edits_[at(i).data()] = {at(i).size(), std::move(text)}; }

  // The number of compute ids that a kernel has. Only an autorun kernel has any.
  [[nodiscard]] std::size_t replicated_dimensions(std::size_t begin, std::size_t end) const {
    bool autorun = false;
    std::size_t dimensions = 0;
    for (std::size_t i = begin; i < end; ++i) {
      autorun = autorun || at(i) == "autorun";
      if (at(i) != "num_compute_units" || at(i + 1) != "(") continue;
      dimensions = 1;
      for (std::size_t j = i + 2; j < closers_[i + 1]; j = std::max(j, closers_[j]) + 1)
        dimensions += at(j) == "," ? 1 : 0;
    }
    return autorun ? std::min<std::size_t>(dimensions, 3) : 0;
  }

  void mark_kernel(std::size_t declaration, std::size_t keyword) {
    std::size_t open = keyword + 1;
    for (; at(open) != "{"; open = std::max(open, closers_[open]) + 1) {
      if (open >= tokens_.size() || at(open) == ";" || tokens_[open].is_kernel()) return;
    }
    const std::size_t close = closers_[open];
    if (at(close) != "}" || close < open) return;
    // If the braces balance only after preprocessing, another kernel seems to be nested in this one. Leave
    // such a kernel unmarked.
    for (std::size_t i = open; i < close; ++i) {
      if (tokens_[i].is_kernel()) return;
    }
    replace(open, "{ __backstall_enter" + std::to_string(replicated_dimensions(declaration, open)) + ";");
    for (std::size_t i = open; i < close; ++i) {
      if (at(i) == "return" && at(i + 1) == ";") replace(i, "do { __backstall_leave; return; } while (0)");
    }
    replace(close, " __backstall_leave; }");
  }

  // use(c[i][j], ...) becomes use(__backstall_at2, c, (i), (j), ...).
  void mark_subscripts(std::size_t call) {
    if (at(call + 1) != "(" || at(call + 3) != "[" || !tokens_[call + 2].is_identifier()) return;
    std::vector<std::size_t> opens;
    std::size_t next = call + 3;
    for (; at(next) == "[" && closers_[next] > next; next = closers_[next] + 1) opens.push_back(next);
    if (opens.empty() || opens.size() > 4 || (at(next) != "," && at(next) != ")")) return;
    replace(call + 1, "(__backstall_at" + std::to_string(opens.size()) + ", ");
    for (const std::size_t open : opens) {
      replace(open, ", (");
      replace(closers_[open], ")");
    }
  }

  const std::vector<Token>& tokens_;
  Edits& edits_;
  std::vector<std::size_t> closers_;  // For an opening bracket, the index of its closing one; otherwise 0.
};

bool clashes_with_prelude(const std::vector<Token>& tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view word = tokens[i].text;
    if (word == "lfind" || word == "imaxabs" ||
        (is_use_of_channel(word) && i > 0 &&
         (tokens[i - 1].text == "define" || tokens[i - 1].text == "undef")))
      return true;
  }
  return false;
}

}  // namespace

std::string with_marks(std::string_view source) {
  std::map<std::size_t, std::vector<Token>> runs;
  for (const Token& token : tokens_of(source)) runs[token.directive].push_back(token);
  Marker::Edits edits;
  for (const auto& [directive, tokens] : runs) Marker(tokens, edits).mark();
  std::string marked;
  const char* done = source.data();
  for (const auto& [place, edit] : edits) {
    marked.append(done, place).append(edit.second);
    done = place + edit.first;
  }
  return marked.append(done, source.data() + source.size());
}

std::optional<std::string> countable_source(std::string_view source) {
  const bool may_have_channels =
      source.find("channel") != std::string_view::npos || source.find("include") != std::string_view::npos;
  if (!may_have_channels || source.find("BACKSTALL_COUNTERS") != std::string_view::npos ||
      clashes_with_prelude(tokens_of(source)))
    return std::nullopt;
  // A byte-order mark must stay at the very start.
  const std::string_view mark = source.starts_with("\xef\xbb\xbf") ? source.substr(0, 3) : "";
  source.remove_prefix(mark.size());
  std::string both(mark);
  both.append(kCountedHalf).append(kPrelude).append("#line 1\n").append(with_marks(source));
  return both.append(kOriginalHalf).append(source).append(kEndOfHalves);
}

std::optional<std::string> original_source(std::string_view source) {
  const std::size_t start = source.substr(0, kCountedHalf.size() + 3).find(kCountedHalf);
  if (start == std::string_view::npos || !source.ends_with(kEndOfHalves)) return std::nullopt;
  source.remove_suffix(kEndOfHalves.size());
  const std::size_t middle = source.find(kOriginalHalf);
  if (middle == std::string_view::npos) return std::nullopt;
  return std::string(source.substr(0, start)).append(source.substr(middle + kOriginalHalf.size()));
}

bool can_be_repeated(std::string_view expression) {
  if (expression.find("++") != std::string_view::npos || expression.find("--") != std::string_view::npos ||
      expression.find_first_of("={") != std::string_view::npos)
    return false;
  constexpr std::array<std::string_view, 5> kPure{"get_compute_id", "get_global_id", "get_local_id",
                                                  "get_group_id", "sizeof"};
  const std::vector<Token> tokens = tokens_of(expression);
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i].text == "(" && tokens[i - 1].is_identifier() &&
        std::ranges::find(kPure, tokens[i - 1].text) == kPure.end())
      return false;
  }
  return true;
}

}  // namespace backstall::opencl::fpga

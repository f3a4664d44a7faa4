#include "import/darktable_paste.hpp"

#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace backstall::imports {
namespace {

// Mailers wrap at 60 to 100 columns. The last line before a wrap is shorter by a word and its padding.
constexpr std::size_t kMinWrappedLength = 36;
constexpr std::size_t kMaxWrappedLength = 100;
constexpr std::size_t kMaxJoinedLength = 500;
// No mail or thread is longer, and looking for quotations would double the time that a long log takes to
// read.
constexpr std::size_t kMaxThreadBytes = 16 << 20;

// Whether the line has the last words of its kind, so that whatever follows is something else.
bool has_its_ending(const LogLine& line) {
  if (line.tag == "dev_pixelpipe")
    return contains(after(line.rest, "blended on"), "PU") && !line.pipe().empty();
  if (line.tag == "opencl_profiling") {
    const std::string_view name = after(line.rest, "seconds in ");
    return !name.empty() && (!name.starts_with('[') || name.ends_with(']'));
  }
  return line.rest.ends_with("in use") || line.rest.ends_with("cpu path") ||
         line.rest.ends_with("back to CPU") ||
         (line.tag.starts_with("dev_process") && contains(line.rest, "CPU)")) ||
         contains(after(line.rest, "origin ["), "]");
}

bool can_continue_a_line(std::string_view text) {
  // Nearly every line begins with a time stamp and a tag, which is quicker to see than to parse.
  const std::size_t end = text.find_first_not_of("0123456789.,");
  if (end != std::string_view::npos && end > 5 && text.substr(end).starts_with(" [")) return false;
  const LogLine line(text);
  // The rest of a wrapped line may begin with a kernel's time, which has a stamp's four decimals.
  const bool starts_line = line.is_logged() && !line.rest.starts_with("seconds");
  return !starts_line && !marks_gap(text) && !text.starts_with("DEVICE") && !text.starts_with("***");
}

// A forum changes spaces and quotation marks, so only letters and digits count.
std::size_t hash_of_words(const LogLine& line) {
  std::string words;
  for (const std::string_view part : {line.title, line.tag, line.rest}) {
    for (const char letter : part) {
      if (is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'))
        words += letter;
    }
  }
  return std::hash<std::string>()(words);
}

}  // namespace

bool marks_gap(std::string_view text) {
  text = trimmed(text, " []()<>");
  return text.starts_with("...") || text == "snip";
}

bool UnwrappedLines::next(Line& line) {
  if (!has_ahead_) return false;
  line = ahead_;
  joined_.clear();
  for (;;) {
    const std::size_t number = ahead_.number;
    const std::size_t length = ahead_.text.size();
    joined_ += ahead_.text;
    line.text = joined_;
    line.may_be_cut = ahead_.may_be_cut;
    has_ahead_ = lines_.next(ahead_);
    if (!has_ahead_ || ahead_.number != number + 1 || length < kMinWrappedLength ||
        length > kMaxWrappedLength || joined_.size() > kMaxJoinedLength || !can_continue_a_line(ahead_.text))
      return true;
    if (const LogLine so_far(joined_); !so_far.is_logged() || has_its_ending(so_far)) return true;
    joined_ += ' ';
  }
}

// A passage is a stretch of the log between prose or changes of quoting. A line that stands in several
// belongs to the longest. Within a passage every line counts, as logs that were put end to end are several
// runs.
std::vector<std::size_t> repeated_lines_in(std::string_view text) {
  if (text.size() > kMaxThreadBytes) return {};
  struct Entry {
    std::size_t number;
    std::size_t passage;
    std::size_t words;
    std::optional<Nanos> time;
    [[nodiscard]] std::size_t event() const {
      return words + static_cast<std::size_t>(time.value_or(-1) + 1);
    }
  };
  std::vector<Entry> entries;
  std::vector<std::size_t> lengths;
  std::unordered_set<std::size_t> other_text;
  std::optional<std::size_t> depth;
  Line source;
  for (UnwrappedLines lines(text); lines.next(source);) {
    const LogLine line(source.text);
    if (!line.is_logged()) {
      // Text that comes again is darktable's own, such as its banner.
      if (other_text.insert(hash_of_words(line)).second) depth.reset();
      continue;
    }
    if (std::exchange(depth, source.quote_depth) != source.quote_depth) lengths.push_back(0);
    ++lengths.back();
    if (line.time || !line.pipe().empty())
      entries.push_back({source.number, lengths.size() - 1, hash_of_words(line), line.time});
  }
  if (lengths.size() < 2) return {};

  // People quote a line without its time stamp too, so it is also known by its words alone.
  std::unordered_map<std::size_t, std::size_t> owners;
  for (const bool stamped : {true, false}) {
    for (const Entry& entry : entries) {
      if (entry.time.has_value() != stamped) continue;
      for (const std::size_t key : {entry.event(), entry.words}) {
        std::size_t& owner = owners.try_emplace(key, entry.passage).first->second;
        if (lengths[entry.passage] > lengths[owner]) owner = entry.passage;
      }
    }
  }
  std::vector<std::size_t> repeated;
  for (const Entry& entry : entries) {
    if (owners[entry.event()] != entry.passage) repeated.push_back(entry.number);
  }
  return repeated;
}

}  // namespace backstall::imports

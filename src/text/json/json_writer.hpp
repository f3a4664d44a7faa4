// Builds and writes JSON objects.

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "text/sink.hpp"
#include "text/value.hpp"

namespace backstall {

// A JSON object under construction. It keeps the JSON library, which is slow to compile, in one file.
class JsonObject {
 public:
  explicit JsonObject(const Fields& fields = {});
  JsonObject(JsonObject&& other) noexcept;
  JsonObject& operator=(JsonObject&& other) noexcept;
  ~JsonObject();

  JsonObject& set(const std::string& key, const Value& value);
  JsonObject& set_texts(const std::string& key, const std::vector<std::string>& texts);
  JsonObject& set_integers(const std::string& key, const std::vector<std::int64_t>& integers);
  JsonObject& set_object(const std::string& key, const JsonObject& object);
  JsonObject& set_objects(const std::string& key, const std::vector<JsonObject>& objects);
  // For a list that grows with the recording. `describe` gives the fields of each element only as it is
  // written, so `range` and what `describe` refers to must last until then.
  template <class Range, class Describe>
  JsonObject& set_rows(const std::string& key, const Range& range, Describe describe) {
    return set_row_list(key,
                        {std::size(range), [&range, describe](std::size_t i) { return describe(range[i]); }});
  }

  struct Number {
    bool exists = false;
    std::optional<double> value;  // Nothing if the field, or an object on the way to it, is null.
  };
  // `path` is such as "/frames/p99_s". A field that holds anything but a number or null does not count.
  [[nodiscard]] Number find_number(const std::string& path) const;

  // Truncates the lists and strings at any depth, except the lists that other fields refer to by index.
  void shorten(std::size_t max_items, std::size_t max_bytes);

  // The text is ASCII only, so that no string in it can control a terminal.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string compact_text() const;
  // Writes the same as text(), without holding all of it in memory.
  void write(const Sink& sink) const;
  [[nodiscard]] std::size_t compact_size() const;

 private:
  struct RowList {
    std::size_t count = 0;
    std::function<Fields(std::size_t)> row;
    std::size_t max_text_bytes = SIZE_MAX;
  };
  struct Content;
  class Writer;

  JsonObject& set_row_list(const std::string& key, RowList rows);
  void take_row_lists(const std::string& path, const JsonObject& part);

  std::unique_ptr<Content> content_;
};

template <class Range, class Describe>
std::vector<JsonObject> objects_of(const Range& range, Describe&& describe) {
  std::vector<JsonObject> objects;
  objects.reserve(std::size(range));
  for (const auto& each : range) objects.emplace_back(describe(each));
  return objects;
}

inline Value count_or_null(std::optional<std::uint64_t> count) { return count ? Value(*count) : Value(); }
inline Value seconds_or_null(std::optional<Nanos> time) { return time ? Value(to_seconds(*time)) : Value(); }
inline Value text_or_null(const std::string& text) { return text.empty() ? Value() : Value(text); }

}  // namespace backstall

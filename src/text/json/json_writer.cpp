#include "text/json/json_writer.hpp"

#include <map>
#include <nlohmann/json.hpp>

namespace backstall {

using Json = nlohmann::ordered_json;

namespace {

void shorten_value(Json& value, std::size_t max_items, std::size_t max_bytes) {
  if (auto* text = value.get_ptr<std::string*>(); text != nullptr && text->size() > max_bytes)
    text->replace(max_bytes, std::string::npos, "…");
  if (!value.is_structured()) return;
  for (auto each = value.begin(); each != value.end(); ++each) {
    const bool stays_whole = value.is_object() && (each.key() == "runs" || each.key() == "findings");
    if (auto* list = each->get_ptr<Json::array_t*>(); list != nullptr && !stays_whole)
      list->resize(std::min(list->size(), max_items));
    shorten_value(*each, max_items, max_bytes);
  }
}

}  // namespace

struct JsonObject::Content {
  Json json = Json::object();
  // The row lists by their paths, such as "/runs/0/threads". In `json`, an empty array is the placeholder for
  // each.
  std::map<std::string, RowList> row_lists;
};

// Writes what the JSON library would, but makes the rows of a row list one at a time.
class JsonObject::Writer {
 public:
  Writer(const Content& content, bool is_compact, const Sink& sink)
      : content_(content), is_compact_(is_compact), sink_(sink) {}

  void write() {
    write_value(content_.json, "");
    sink_(is_compact_ ? pending_ : pending_ + '\n');
  }

 private:
  static constexpr int kIndent = 2;

  void write_value(const Json& value, const std::string& path) {
    const auto& lists = content_.row_lists;
    if (const auto list = lists.find(path); list != lists.end()) return write_rows(list->second);
    const auto inner = lists.lower_bound(path + '/');
    if (inner == lists.end() || !inner->first.starts_with(path + '/')) return write_whole(value);
    open(value.is_object() ? '{' : '[');
    bool is_first = true;
    for (const auto& item : value.items()) {
      start_item(std::exchange(is_first, false));
      if (value.is_object()) {
        write_whole(item.key());
        pending_ += is_compact_ ? ":" : ": ";
      }
      write_value(item.value(), path + '/' + item.key());
    }
    close(value.is_object() ? '}' : ']');
  }

  void write_rows(const RowList& rows) {
    if (rows.count == 0) return write_whole(Json::array());
    open('[');
    for (std::size_t i = 0; i < rows.count; ++i) {
      start_item(i == 0);
      JsonObject row(rows.row(i));
      row.shorten(SIZE_MAX, rows.max_text_bytes);
      write_whole(row.content_->json);
    }
    close(']');
  }

  void write_whole(const Json& value) {
    constexpr std::size_t kChunkBytes = 1 << 16;
    for (const char letter :
         value.dump(is_compact_ ? -1 : kIndent, ' ', true, Json::error_handler_t::replace)) {
      if (letter == '\n') {
        break_line();
      } else {
        pending_ += letter;
      }
    }
    if (pending_.size() < kChunkBytes) return;
    sink_(pending_);
    pending_.clear();
  }

  void open(char bracket) {
    pending_ += bracket;
    ++depth_;
  }
  void start_item(bool is_first) {
    if (!is_first) pending_ += ',';
    break_line();
  }
  void close(char bracket) {
    --depth_;
    break_line();
    pending_ += bracket;
  }
  void break_line() {
    if (!is_compact_) pending_.append("\n").append(depth_ * kIndent, ' ');
  }

  const Content& content_;
  bool is_compact_;
  const Sink& sink_;
  std::string pending_;
  std::size_t depth_ = 0;
};

JsonObject::JsonObject(const Fields& fields) : content_(std::make_unique<Content>()) {
  for (const auto& [key, value] : fields) set(key, value);
}
JsonObject::JsonObject(JsonObject&& other) noexcept = default;
JsonObject& JsonObject::operator=(JsonObject&& other) noexcept = default;
JsonObject::~JsonObject() = default;

JsonObject& JsonObject::set(const std::string& key, const Value& value) {
  Json& field = content_->json[key] = nullptr;
  std::visit(
      [&field]<class T>(const T& held) {
        if constexpr (!std::is_same_v<T, std::monostate>) field = held;
      },
      value);
  return *this;
}

JsonObject& JsonObject::set_texts(const std::string& key, const std::vector<std::string>& texts) {
  content_->json[key] = texts;
  return *this;
}

JsonObject& JsonObject::set_integers(const std::string& key, const std::vector<std::int64_t>& integers) {
  content_->json[key] = integers;
  return *this;
}

JsonObject& JsonObject::set_object(const std::string& key, const JsonObject& object) {
  content_->json[key] = object.content_->json;
  take_row_lists('/' + key, object);
  return *this;
}

JsonObject& JsonObject::set_objects(const std::string& key, const std::vector<JsonObject>& objects) {
  Json& list = content_->json[key] = Json::array();
  for (const JsonObject& object : objects) {
    take_row_lists('/' + key + '/' + std::to_string(list.size()), object);
    list.push_back(object.content_->json);
  }
  return *this;
}

JsonObject& JsonObject::set_row_list(const std::string& key, RowList rows) {
  content_->json[key] = Json::array();
  content_->row_lists['/' + key] = std::move(rows);
  return *this;
}

void JsonObject::take_row_lists(const std::string& path, const JsonObject& part) {
  for (const auto& [inner_path, rows] : part.content_->row_lists)
    content_->row_lists[path + inner_path] = rows;
}

auto JsonObject::find_number(const std::string& path) const -> Number {
  if (path.find('~') != std::string::npos) return {};
  const Json::json_pointer whole(path);
  Json::json_pointer known = whole;
  while (!content_->json.contains(known)) known.pop_back();
  const Json& field = content_->json.at(known);
  if (field.is_number() && known == whole) return {true, field.get<double>()};
  return {field.is_null()};
}

void JsonObject::shorten(std::size_t max_items, std::size_t max_bytes) {
  shorten_value(content_->json, max_items, max_bytes);
  for (auto& [path, rows] : content_->row_lists) {
    rows.count = std::min(rows.count, max_items);
    rows.max_text_bytes = std::min(rows.max_text_bytes, max_bytes);
  }
}

void JsonObject::write(const Sink& sink) const { Writer(*content_, false, sink).write(); }

std::string JsonObject::text() const {
  std::string text;
  write([&](std::string_view chunk) { text += chunk; });
  return text;
}

std::string JsonObject::compact_text() const {
  std::string text;
  Writer(*content_, true, [&](std::string_view chunk) { text += chunk; }).write();
  return text;
}

std::size_t JsonObject::compact_size() const {
  std::size_t size = 0;
  Writer(*content_, true, [&](std::string_view chunk) { size += chunk.size(); }).write();
  return size;
}

}  // namespace backstall

#include "import/import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "import/formats.hpp"
#include "import/gzip.hpp"
#include "import/refusal.hpp"
#include "model/imported.hpp"
#include "platform/file_system.hpp"
#include "trace/format/container.hpp"
#include "trace/reader.hpp"

namespace backstall::imports {
namespace {

// A JSON or XML document must begin within this many bytes of the start of its file.
constexpr std::size_t kDocumentStart = 16 << 10;

enum class ImportFormat : std::uint8_t { kIntelMon, kIntelJson, kVitis, kDarktable };

bool holds_counter_map(std::string_view bytes) {
  std::string storage;
  return is_elf(bytes) || contains(decode(bytes.substr(0, kDocumentStart), storage), "<PROFILER");
}

std::optional<ImportFormat> format_of(std::string_view text) {
  const std::string_view start = text.substr(0, kDocumentStart);
  if (contains(start, "\"json_type\"") ||
      (trimmed(start, " \t\r\n").starts_with('{') && contains(text, "\"nodes\"") &&
       (contains(text, "\"kernels\"") || contains(text, "\"memtransfers\""))))
    return ImportFormat::kIntelJson;
  // A binary file is not searched for lines.
  if (std::ranges::count(start, '\0') > 16) return std::nullopt;
  Line line;
  Row row;
  MonDetector mon;
  try {
    for (Lines lines(text); !mon.is_certain() && lines.next(line);) {
      if (is_darktable_line(line.text)) return ImportFormat::kDarktable;
      row.split(line);
      if (is_vitis_header(row)) return ImportFormat::kVitis;
      mon.add(row);
    }
  } catch (const LineError&) {
    // Web pages and JSON often have a line that is too long, and the refusal should name their kind.
    const std::string_view document = trimmed(start, " \t\r\n");
    if (!document.starts_with('<') && !document.starts_with('{')) throw;
  }
  return mon.is_likely() ? std::optional(ImportFormat::kIntelMon) : std::nullopt;
}

// `find_map` is called only if the bytes are a profile.mon.
template <class FindMap>
model::Run read_any_format(std::string_view bytes, std::string_view path, FindMap&& find_map) {
  refuse_known_format(bytes);
  std::string storage;
  const std::string_view text = decode(bytes, storage);
  const std::optional<ImportFormat> format = format_of(text);
  if (!format) refuse_unknown_format(bytes, text, path);
  switch (*format) {
    case ImportFormat::kIntelJson: return read_intel_json(text);
    case ImportFormat::kVitis: return read_vitis_summary(text);
    case ImportFormat::kDarktable: return read_darktable_log(text);
    case ImportFormat::kIntelMon: break;
  }
  const std::optional<CounterMap> map = find_map();
  return read_intel_mon(text, map ? &*map : nullptr);
}

std::string_view content_of(const platform::Mapping& mapping) {
  return {reinterpret_cast<const char*>(mapping.bytes().data()), mapping.bytes().size()};
}

class FileError : public std::runtime_error {
 public:
  FileError(const std::string& path, const std::string& cause)
      : std::runtime_error(fmt::format("cannot read {}: {}", path, cause)) {}
};

template <class Read>
auto with_file_name_in_errors(const std::string& path, Read&& read) {
  try {
    return read();
  } catch (const FileError&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw FileError(path, error.what());
  }
}

bool starts_like_a_recording(const std::string& path) {
  auto start = decltype(trace::FileHeader::magic){};
  std::error_code ignored;
  return platform::File::open_to_read(path, ignored).read_at(0, start) == start.size() &&
         start == trace::FileHeader::kMagic;
}

platform::Mapping map_whole_file(const std::string& path) {
  std::error_code error;
  platform::Mapping content = platform::Mapping::read_file(path, error);
  // A recording is read piece by piece, so it need not fit.
  if (error == std::errc::not_enough_memory && !starts_like_a_recording(path)) throw std::bad_alloc();
  return content;
}

}  // namespace

model::Run import_bytes(std::string_view bytes, std::string_view counter_map) {
  return read_any_format(bytes, {}, [&] {
    return counter_map.empty() ? std::nullopt : std::optional(read_counter_map(counter_map));
  });
}

ImportFiles::ImportFiles(const std::vector<std::string>& paths) {
  bool may_have_profile = false;
  for (const std::string& path : paths) {
    // What cannot be opened is left to the reader of recordings, which says why.
    const platform::FileKind kind = platform::kind_of_file(path);
    File& file = files_.emplace_back(File{path});
    if (kind == platform::FileKind::kFile) file.content = map_whole_file(path);
    // A web server may have gzipped a .gz once more.
    for (int depth = 0; depth < 2 && is_gzip(content_of(file.content)); ++depth) {
      file.unpacked = with_file_name_in_errors(path, [&] { return gunzip(content_of(file.content)); });
      file.content = map_whole_file(file.unpacked->path().string());
    }
    const std::string_view magic(trace::FileHeader::kMagic.data(), 4);
    const bool is_recording =
        content_of(file.content).starts_with(magic) || kind == platform::FileKind::kFolder;
    if (magic.starts_with(content_of(file.content).substr(0, magic.size()))) file.content = {};
    file.is_map = holds_counter_map(content_of(file.content));
    may_have_profile = may_have_profile || (!is_recording && !file.is_map);
  }
  const auto map = std::ranges::find_if(files_, &File::is_map);
  if (map == files_.end() || may_have_profile) return;
  with_file_name_in_errors(map->path, [&] { return read_counter_map(content_of(map->content)); });
  throw FileError(map->path, "it is only a counter map; give it together with the profile.mon of a run");
}

std::unique_ptr<trace::Recording> ImportFiles::open_recording(std::size_t file) const {
  const File& recording = files_[file];
  if (!recording.unpacked) return trace::open_recording(recording.path);
  return with_file_name_in_errors(
      recording.path, [&] { return trace::open_packed_file(recording.unpacked->path().string()); });
}

model::Run ImportFiles::load(std::size_t file) const {
  const File* map = nullptr;
  for (std::size_t i = 0; i < files_.size() && (map == nullptr || map < &files_[file]); ++i) {
    if (files_[i].is_map) map = &files_[i];
  }
  std::vector<std::string> used{files_[file].path};
  model::Run run = with_file_name_in_errors(files_[file].path, [&] {
    return read_any_format(content_of(files_[file].content), files_[file].path,
                           [&]() -> std::optional<CounterMap> {
                             if (map == nullptr) return std::nullopt;
                             used.push_back(map->path);
                             return with_file_name_in_errors(
                                 map->path, [&] { return read_counter_map(content_of(map->content)); });
                           });
  });
  if (map != nullptr && used.size() == 1)
    run.manifest.notes.push_back("Only a profile.mon needs the counter map " + map->path + ".");
  run.attachments.get_or_add<model::Imported>().files = std::move(used);
  return run;
}

}  // namespace backstall::imports

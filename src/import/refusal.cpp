#include "import/refusal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "import/cells.hpp"

namespace backstall::imports {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kSearchedBytes = 256 << 10;

struct FileKind {
  std::string_view what;
  std::string_view next_step;
};

// A file is of the kind if it begins with `start`, and has both of the `words` near its beginning.
struct Signature {
  FileKind kind;
  std::string_view start;
  std::array<std::string_view, 2> words;
};

constexpr std::string_view kRecordInstead =
    "to profile a CUDA, OpenCL or OpenGL program, use `backstall run -- PROGRAM`";
constexpr std::string_view kGiveTheText = "give the log or the profile itself, as a text file";
constexpr std::string_view kGiveTheSource = "give the recording, log or profile that it was made from";
constexpr std::string_view kMakeALog =
    "make one with `darktable -d opencl -d tiling -d perf -d memory > darktable.log`";

// Other profilers' files. The next step is the tool that opens them.
constexpr FileKind kNsightSystems{"an Nsight Systems report", "open it with nsys-ui or `nsys stats`"};
constexpr FileKind kNsightCompute{"an Nsight Compute report", "open it with ncu-ui or `ncu --import`"};
constexpr FileKind kNvidiaDatabase{"an SQLite database of nvprof or Nsight Systems",
                                   "open it with that tool"};
constexpr FileKind kRocprof{"the output of rocprof", "open it with ROCm's tools"};
constexpr FileKind kChromeTrace{"a trace in Chrome's JSON format", "open it in ui.perfetto.dev"};
constexpr FileKind kPerfetto{"a Perfetto trace", "open it in ui.perfetto.dev"};
constexpr FileKind kTracy{"a Tracy capture", "open it with Tracy's profiler"};
constexpr FileKind kApitrace{"an apitrace capture",
                             "record its replay with `backstall run -- glretrace FILE`"};
constexpr FileKind kNsightTable{"a table of Nsight Systems", "open its report with nsys-ui"};
constexpr FileKind kNvprofText{"the output of nvprof", "read it as it is"};

constexpr std::array kProfilerFormats{
    Signature{kNsightSystems, "NVIDIA Tegra Profiler Report"},
    Signature{kNsightCompute, "NVR\0"sv},
    Signature{kNvidiaDatabase, "SQLite format 3\0"sv, {"CUPTI_ACTIVITY"}},
    Signature{kNvidiaDatabase, "SQLite format 3\0"sv, {"StringIds"}},
    Signature{kRocprof, "SQLite format 3\0"sv, {"rocpd_"}},
    Signature{{"an SQLite database", "open it with the program that wrote it"}, "SQLite format 3\0"sv},
    Signature{{"a perf.data file", "open it with `perf report`"}, "PERFILE2"},
    Signature{{"a RenderDoc capture", "open it with qrenderdoc"}, "RDOC\0"sv},
    Signature{{"a GFXReconstruct capture", "open it with gfxrecon-info"}, "GFXR\0"sv},
    Signature{kTracy, "tr\xfdP"},
    Signature{kTracy, "tlZ\x04"},
    Signature{kTracy, "tZst"},
    Signature{{"a trace of PyTorch's profiler", kChromeTrace.next_step},
              "{",
              {"\"schemaVersion\"", "\"traceEvents\""}},
    Signature{kChromeTrace, "{", {"\"traceEvents\""}},
    Signature{kChromeTrace, "[", {"\"ph\"", "\"pid\""}},
    Signature{kRocprof, "{", {"\"rocprofiler-sdk-tool\""}},
    Signature{{"a speedscope profile", "open it in speedscope"}, "{", {"speedscope.app"}},
    Signature{{"a JavaScript CPU profile", "open it in Chrome's DevTools"}, "{", {"\"callFrame\""}},
};

// These short signatures mean something only in a binary file.
constexpr std::array kBinaryProfilerFormats{
    Signature{kApitrace, "at"},
    Signature{kPerfetto, "\n", {"perfetto"}},
    Signature{kPerfetto, "\n", {"track_event"}},
    Signature{kPerfetto, "\n", {"linux.ftrace"}},
};

constexpr std::array kProfilerTexts{
    Signature{kRocprof, "", {"KernelName", "gpu-id"}},
    Signature{kRocprof, "", {"Kernel_Name", "Dispatch_I"}},
    Signature{kRocprof, "", {"Kernel_Name", "Start_Timestamp"}},
    Signature{kRocprof, "", {"Correlation_Id", "Start_Timestamp"}},
    Signature{kRocprof, "", {"TotalDurationNs", "AverageNs"}},
    Signature{kNvprofText, "", {"== NVPROF is profiling"}},
    Signature{kNvprofText, "", {"== Profiling result:"}},
    Signature{kNvprofText, "", {"GPU activities", "Time(%)"}},
    Signature{kNsightTable, "", {"Total Time (ns)", "Time (%)"}},
    Signature{kNsightTable, "", {"Total Time (ns)", "Time(%)"}},
    Signature{kNsightTable, "", {"Start (ns)", "CorrId"}},
    Signature{{"the output of Nsight Compute", "open its report with ncu-ui"}, "", {"==PROF=="}},
    Signature{
        {"the output of Nsight Compute", "open its report with ncu-ui"}, "", {"Metric Name", "Metric Unit"}},
    Signature{{"a table of PyTorch's profiler", "read it as it is"}, "", {"Self CPU %", "CPU total"}},
    Signature{{"the output of perf", "read it as it is"}, "", {"Performance counter stats for"}},
    Signature{{"the output of perf", "read it as it is"}, "", {"# Samples:", "# Overhead"}},
    Signature{{"a report of the OpenCL Intercept Layer", "read it as it is"},
              "",
              {"Total Enqueues:", "Timing Results"}},
    Signature{{"a Callgrind profile", "open it with KCachegrind"}, "# callgrind format"},
};

// Formats that have no signature, or have changed it, are known by the ending of a binary file's name.
constexpr auto kProfilerEndings = std::to_array<std::pair<std::string_view, FileKind>>({
    {".nsys-rep", kNsightSystems},
    {".qdrep", kNsightSystems},
    {".qdstrm", kNsightSystems},
    {".ncu-rep", kNsightCompute},
    {".pftrace", kPerfetto},
    {".perfetto-trace", kPerfetto},
    {".perfetto", kPerfetto},
    {".tracy", kTracy},
    {".rgp", {"a Radeon GPU Profiler capture", "open it with that tool"}},
});

constexpr FileKind kSpreadsheet{"a spreadsheet", "save it as CSV, or give the original file"};
constexpr FileKind kImage{"an image", kGiveTheText};
constexpr FileKind kWebPage{"an HTML page with no log in it",
                            "download the raw file or the attachment, and not the page that shows it"};

constexpr std::array kOtherFormats{
    Signature{kSpreadsheet, "PK\3\4", {"xl/workbook"}},
    Signature{kSpreadsheet, "PK\3\4", {"opendocument.spreadsheet"}},
    Signature{{"a word processor's document", kGiveTheText}, "PK\3\4", {"word/document"}},
    Signature{{"a word processor's document", kGiveTheText}, "PK\3\4", {"opendocument.text"}},
    Signature{{"an Excel or Word document", "save it as CSV or as plain text"}, "\xd0\xcf\x11\xe0"},
    Signature{{"a zip archive", "unpack it with unzip, and give the file in it"}, "PK\3\4"},
    Signature{{"an empty zip archive", kGiveTheText}, "PK\5\6"},
    Signature{{"a 7z archive", "unpack it with `7z x`, and give the file in it"}, "7z\xbc\xaf"},
    Signature{{"a RAR archive", "unpack it with `unrar x`, and give the file in it"}, "Rar!\x1a"},
    Signature{{"compressed with xz", "unpack it with unxz first"}, "\3757zXZ"},
    Signature{{"compressed with zstd", "unpack it with unzstd first"}, "\x28\xb5\x2f\xfd"},
    Signature{{"compressed with bzip2", "unpack it with bunzip2 first"}, "BZh", {"1AY&SY"}},
    Signature{{"compressed with lz4", "unpack it with unlz4 first"}, "\x04\x22\x4d\x18"},
    Signature{{"compressed with gzip several times over", "unpack it with gunzip first"}, "\x1f\x8b"},
    Signature{{"a PNG image", kGiveTheText}, "\x89PNG"},
    Signature{{"a JPEG image", kGiveTheText}, "\xff\xd8\xff"},
    Signature{kImage, "GIF87a"},
    Signature{kImage, "GIF89a"},
    Signature{kImage, "RIFF", {"WEBPVP8"}},
    Signature{{"a TIFF or camera raw image", kGiveTheText}, "II*\0"sv},
    Signature{{"a TIFF or camera raw image", kGiveTheText}, "MM\0*"sv},
    Signature{{"a PDF document", kGiveTheText}, "%PDF-"},
    Signature{{"a Vitis device binary (.xclbin)", "give the summary.csv that a run of it writes"},
              "xclbin2\0"sv},
    Signature{{"a report that Backstall wrote", kGiveTheSource}, "Backstall: ", {"\nVerdict "}},
    Signature{
        {"a JSON report that Backstall wrote", kGiveTheSource}, "{", {"\"schema\"", "\"device_busy_s\""}},
    Signature{
        {"an HTML page that Backstall wrote", "open it in a browser, or give the file that it was made from"},
        "<",
        {"<title>Backstall"}},
};

constexpr std::array kOtherTexts{
    Signature{kWebPage, "<", {"<html"}},
    Signature{kWebPage, "<", {"<HTML"}},
    Signature{kWebPage, "<!DOCTYPE html"},
    Signature{kWebPage, "<!doctype html"},
    Signature{{"an RTF document", "save it as plain text"}, "{\\rtf"},
    Signature{{"a Git LFS pointer", "fetch the file itself with `git lfs pull`"}, "version https://git-lfs"},
    Signature{{"an XMP sidecar, which holds an image's edits and no log", kMakeALog}, "<", {"<x:xmpmeta"}},
    Signature{{"darktable's settings, and no log", kMakeALog}, "", {"\nplugins/darkroom/", "\nopencl="}},
    Signature{
        {"one of XRT's traces", "give the summary.csv that the same run wrote"}, "", {"VTF File Version"}},
    Signature{{"a Vitis run summary, which only lists a run's files",
               "give the summary.csv that the same run wrote"},
              "{",
              {"\"schema_version\"", "summary.csv"}},
    Signature{{"the output of clinfo, which describes devices and no run", kRecordInstead},
              "",
              {"Number of platforms", "Platform Name"}},
    Signature{{"the output of `clinfo -l`, which lists devices and no run", kRecordInstead},
              "Platform #0",
              {"Device #0"}},
    Signature{{"the output of glxinfo, which describes a device and no run", kRecordInstead},
              "",
              {"OpenGL renderer string:", "direct rendering:"}},
    Signature{{"the output of nvidia-smi, which describes devices and no run", kRecordInstead},
              "",
              {"NVIDIA-SMI", "Driver Version:"}},
};

const FileKind* kind_of(std::string_view content, std::span<const Signature> signatures) {
  content = content.substr(0, kSearchedBytes);
  const auto found = std::ranges::find_if(signatures, [&](const Signature& signature) {
    return content.starts_with(signature.start) && contains(content, signature.words[0]) &&
           contains(content, signature.words[1]);
  });
  return found != signatures.end() ? &found->kind : nullptr;
}

void refuse_as(const FileKind* kind) {
  if (kind != nullptr) throw std::runtime_error(fmt::format("it is {}; {}", kind->what, kind->next_step));
}

void refuse_as_profile(const FileKind* kind, std::string_view verb = "it is") {
  if (kind == nullptr) return;
  throw std::runtime_error(fmt::format("{} {}, which Backstall does not read; {}, or, {}", verb, kind->what,
                                       kind->next_step, kRecordInstead));
}

bool has_control_bytes(std::string_view content) {
  content = content.substr(0, kSearchedBytes);
  const auto controls = std::ranges::count_if(content, [](unsigned char byte) {
    return byte < ' ' && "\b\t\n\f\r\x1b"sv.find(static_cast<char>(byte)) == std::string_view::npos;
  });
  return controls * 50 > std::ssize(content);
}

// Whether the first lines all have the same number of cells.
bool is_some_table(std::string_view text) {
  constexpr std::size_t kRows = 3;
  Lines lines(text);
  Line line;
  Row row;
  std::size_t width = 0;
  std::size_t rows = 0;
  for (; rows < kRows && lines.next(line); ++rows) {
    row.split(line);
    if (row.size() < 3 || (rows > 0 && row.size() != width)) return false;
    width = row.size();
  }
  return rows > 1;
}

std::string next_step_for(std::string_view text) {
  const auto mentions = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return contains(text, word); });
  };
  if (is_some_table(text))
    return "it is a table, but Backstall reads only those of Intel's profile.mon and of Vitis' summary.csv";
  if (mentions({"darktable", "Darktable"}))
    return fmt::format(
        "it mentions darktable, but has no log in it; if one was attached or linked, download that, or {}",
        kMakeALog);
  if (mentions({"Vitis", "XRT", "xrt.ini"}))
    return "it mentions Vitis, but has no table of a summary.csv in it; give that file, or a table with its "
           "header";
  return fmt::format("if it is a post, it has no log in it, so download what it attaches or links; {}",
                     kRecordInstead);
}

}  // namespace

void refuse_known_format(std::string_view bytes) {
  constexpr std::size_t kTarMagicOffset = 257;
  constexpr FileKind kTar{"a tar archive", "unpack it with `tar -xf`, and give the file in it"};
  const std::string_view tar_magic = bytes.substr(std::min(kTarMagicOffset, bytes.size()));
  if (tar_magic.starts_with("ustar\0"sv) || tar_magic.starts_with("ustar  \0"sv)) refuse_as(&kTar);
  bytes = trimmed(bytes.substr(0, kSearchedBytes), " \t\r\n");
  refuse_as_profile(kind_of(bytes, kProfilerFormats));
  refuse_as(kind_of(bytes, kOtherFormats));
}

void refuse_unknown_format(std::string_view bytes, std::string_view text, std::string_view path) {
  constexpr std::string_view kUnknown = "it is not a Backstall recording, an FPGA profile or a darktable log";
  text = text.substr(0, kSearchedBytes);
  const std::string_view start = trimmed(text, " \t\r\n");
  if (start.empty()) {
    throw std::runtime_error(fmt::format("it is empty{}; make the recording or the log again",
                                         bytes.empty() ? "" : " but for blanks or zero bytes"));
  }
  if (has_control_bytes(text)) {
    refuse_as_profile(kind_of(bytes, kBinaryProfilerFormats));
    if (path.ends_with(".gz")) path.remove_suffix(3);
    for (const auto& [ending, kind] : kProfilerEndings) {
      if (path.ends_with(ending)) refuse_as_profile(&kind, "going by its name, it is");
    }
    throw std::runtime_error(fmt::format(
        "{}, but binary data of an unknown kind; `file` may tell which, and {}", kUnknown, kRecordInstead));
  }
  // A document may have been saved with a byte-order mark or as UTF-16.
  refuse_known_format(start);
  refuse_as(kind_of(start, kOtherTexts));
  refuse_as_profile(kind_of(start, kProfilerTexts));
  if (start.starts_with('{') && contains(start, "\":"))
    throw std::runtime_error(fmt::format(
        "{}, but JSON of another kind; the only JSON that Backstall reads is Intel's profile.json",
        kUnknown));
  Lines lines(text);
  Line first;
  if (!lines.next(first)) throw std::runtime_error(fmt::format("{}: {}", kUnknown, next_step_for(text)));
  throw std::runtime_error(fmt::format("{}: no line fits one of those, from line {} on, which is {}; {}",
                                       kUnknown, first.number, excerpt(first.text), next_step_for(text)));
}

}  // namespace backstall::imports

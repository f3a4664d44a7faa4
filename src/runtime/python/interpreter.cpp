#include "runtime/python/interpreter.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>

#include "platform/library.hpp"
#include "platform/modules.hpp"
#include "platform/pages.hpp"
#include "runtime/python/layout.hpp"
#include "runtime/python/line_table.hpp"

namespace backstall::runtime::python {
namespace {

using Address = std::uintptr_t;

// In a neural network, each level of nested modules puts four or five frames before the user's line.
constexpr std::size_t kMaxFrames = 96;
// These count from the end of an object's header.
constexpr std::size_t kLength = 0;
constexpr std::size_t kStringState = 16;
constexpr std::size_t kBytesData = 16;
constexpr std::size_t kTypeBasicSize = 16;

// In a string's state, after its kind.
constexpr std::uint32_t kCompact = 8;
constexpr std::uint32_t kAscii = 16;

std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  return std::rotl((hash ^ word) * 0x9e3779b97f4a7c15ULL, 29);
}

const std::byte* pointer_to(Address address) {
  return reinterpret_cast<const std::byte*>(address);  // NOLINT(performance-no-int-to-ptr): it was read.
}

struct DirectMemory {
  template <class T = Address>
  static T read(Address address) {
    T value;
    std::memcpy(&value, pointer_to(address), sizeof value);
    return value;
  }
};

// It gives 0 for a bad address, at the price of a system call.
struct CheckedMemory {
  template <class T = Address>
  static T read(Address address) {
    T value{};
    const std::array source{std::span(pointer_to(address), sizeof value)};
    return platform::copy_if_mapped(std::as_writable_bytes(std::span(&value, 1)), source) ? value : T{};
  }
};

struct Interpreter {
  Layout layout;
  Address (*thread_state)();
  int (*is_finalising)();
  Address code_type;
  Address string_type;
  Address bytes_type;

  // As the interpreter ends, it frees the states of the threads that still run, but not their frames. So a
  // pointer that was read from such a state is good only if the interpreter had not begun to end afterwards.
  template <class Memory>
  [[nodiscard]] Address innermost_frame() const {
    const auto follow = [this](Address from, std::size_t offset) {
      const Address to = from != 0 ? Memory::read(from + offset) : 0;
      return is_finalising() != 0 ? 0 : to;
    };
    const Address frame = follow(is_finalising() != 0 ? 0 : thread_state(), layout.thread_frame);
    return layout.c_frame_current != kAbsent ? follow(frame, layout.c_frame_current) : frame;
  }

  // Calls `visit` with each frame and its code object.
  template <class Memory, class Visitor>
  void walk(Visitor&& visit) const {
    // The interpreter puts frames of its own between those of the program. They have this owner or a later
    // one.
    constexpr std::uint8_t kFirstInternalOwner = 3;
    constexpr Address kReferenceTags = 3;
    Address frame = innermost_frame<Memory>();
    for (std::size_t count = 0; frame != 0 && count < kMaxFrames;
         frame = Memory::read(frame + layout.frame_previous), ++count) {
      if (layout.frame_owner == kAbsent ||
          Memory::template read<std::uint8_t>(frame + layout.frame_owner) < kFirstInternalOwner)
        visit(frame, Memory::read(frame + layout.frame_code) & ~kReferenceTags);
    }
  }

  // Nothing if the thread has no frames to check.
  [[nodiscard]] std::optional<bool> layout_fits() const {
    const auto has_type = [this](Address object, Address type) {
      return CheckedMemory::read(object + layout.object_header - sizeof(Address)) == type;
    };
    std::optional<bool> fits;
    walk<CheckedMemory>([&](Address /*frame*/, Address code) {
      fits = fits.value_or(true) && has_type(code, code_type) &&
             has_type(CheckedMemory::read(code + layout.code_file), string_type) &&
             has_type(CheckedMemory::read(code + layout.code_file + sizeof(Address)), string_type) &&
             has_type(CheckedMemory::read(code + layout.code_line_table), bytes_type);
    });
    return fits;
  }

  [[nodiscard]] std::string text_of(Address string) const {
    constexpr std::size_t kMaxLength = 4096;
    const Address body = string + layout.object_header;
    const std::size_t length = std::min(DirectMemory::read(body + kLength), kMaxLength);
    const std::uint64_t state = DirectMemory::read(body + kStringState) >> layout.kind_shift;
    const std::size_t width = state & 7;
    const bool is_compact = (state & kCompact) != 0;
    const bool is_ascii = (state & kAscii) != 0;
    if (!is_compact || width > sizeof(char32_t)) return "?";
    if (is_ascii) return {reinterpret_cast<const char*>(pointer_to(body + layout.ascii_data)), length};
    std::u32string letters(length, 0);
    for (std::size_t i = 0; i < length; ++i) {
      std::memcpy(&letters[i], pointer_to(body + layout.wide_data + i * width), width);
      // Python keeps the undecodable bytes of a file's name as surrogates, which UTF-8 cannot hold.
      if (letters[i] >= 0xd800 && letters[i] <= 0xdfff) letters[i] = U'\ufffd';
    }
    return std::filesystem::path(letters).string();
  }

  // Code that is compiled at run time, as in a notebook, often takes the very addresses of code that was
  // freed. So some of its content counts too: the end of its file's name, and the start of its table of
  // lines.
  [[nodiscard]] std::uint64_t identity_of(Address code) const {
    const Address file = DirectMemory::read(code + layout.code_file) + layout.object_header;
    const Address table = DirectMemory::read(code + layout.code_line_table) + layout.object_header;
    const std::size_t table_size = DirectMemory::read(table + kLength);
    std::uint64_t identity = mixed(code, DirectMemory::read(code + layout.code_file + sizeof(Address)));
    identity =
        mixed(identity, table_size << 32 | DirectMemory::read<std::uint32_t>(code + layout.code_first_line));
    // Where a text is shorter than what is read, the rest comes from the fields before it.
    identity = mixed(identity, DirectMemory::read(table + kBytesData + std::min(table_size, sizeof(Address)) -
                                                  sizeof(Address)));
    if ((DirectMemory::read(file + kStringState) >> layout.kind_shift & kCompact) == 0) return identity;
    const Address end = file + layout.ascii_data + DirectMemory::read(file + kLength);
    return mixed(mixed(identity, DirectMemory::read(end - sizeof(Address))),
                 DirectMemory::read(end - 2 * sizeof(Address)));
  }

  [[nodiscard]] std::int64_t instruction_of(Address frame, Address code) const {
    if (layout.minor == 10) return DirectMemory::read<std::int32_t>(frame + layout.frame_instruction);
    Address bytecode = code + layout.code_size;
    if (layout.frame_bytecode_index != kAbsent) {
      // Another thread may replace the list of copies, whose pointer is the code object's last field.
      const auto index = DirectMemory::read<std::uint32_t>(frame + layout.frame_bytecode_index);
      bytecode = CheckedMemory::read(DirectMemory::read(bytecode - sizeof(Address)) +
                                     (1 + Address{index}) * sizeof(Address));
    }
    return static_cast<std::int64_t>(DirectMemory::read(frame + layout.frame_instruction) - bytecode) / 2;
  }

  [[nodiscard]] int line_of(Address frame, Address code) const {
    const Address body = DirectMemory::read(code + layout.code_line_table) + layout.object_header;
    const std::span table(reinterpret_cast<const std::uint8_t*>(pointer_to(body + kBytesData)),
                          DirectMemory::read(body + kLength));
    return (layout.minor == 10 ? line_in_table_310 : line_in_location_table)(
        table, DirectMemory::read<int>(code + layout.code_first_line), instruction_of(frame, code));
  }
};

// A forked child keeps these, as it keeps the interpreter. Neither interpreter is ever destroyed.
std::atomic<const Interpreter*> candidate{nullptr};
std::atomic<const Interpreter*> checked{nullptr};
std::atomic<bool> is_refused{false};
std::atomic<std::uint64_t> loads_searched{0};

// 0 for anything but a final release of Python 3, as the layout changes between previews.
unsigned minor_version_in(std::string_view version) {
  version = version.substr(0, version.find(' '));
  unsigned minor = 0;
  if (version.starts_with("3.") && version.find_first_not_of("0123456789.+") == std::string_view::npos)
    std::from_chars(version.data() + 2, version.data() + version.size(), minor);
  return minor;
}

std::unique_ptr<Interpreter> interpreter_in_process() {
  constexpr std::array<std::string_view, 8> kNames{
      "PyGILState_GetThisThreadState", "Py_GetVersion",    "PyCode_Type",    "PyUnicode_Type", "PyBytes_Type",
      "_PyEval_EvalFrameDefault",      "_Py_IsFinalizing", "Py_IsFinalizing"};
  const std::vector<void*> found = platform::find_exports("python", kNames);
  void* is_finalising = found[6] != nullptr ? found[6] : found[7];
  if (is_finalising == nullptr || std::count(found.begin(), found.begin() + 6, nullptr) > 0) return nullptr;
  const unsigned minor = minor_version_in(reinterpret_cast<const char* (*)()>(found[1])());
  const auto address = [&](std::size_t index) { return reinterpret_cast<Address>(found[index]); };
  for (const Layout& layout : kLayouts) {
    if (layout.minor != minor ||
        CheckedMemory::read(address(2) + layout.object_header + kTypeBasicSize) != layout.code_size)
      continue;
    // A program that unloads its interpreter must not leave these functions dangling.
    if (const std::string library = platform::library_containing(found[0]); !library.empty())
      platform::Library::load(library);
    return std::make_unique<Interpreter>(Interpreter{layout, reinterpret_cast<Address (*)()>(found[0]),
                                                     reinterpret_cast<int (*)()>(is_finalising), address(2),
                                                     address(3), address(4)});
  }
  return nullptr;
}

}  // namespace

void find_interpreter() {
  if (checked != nullptr || is_refused) return;
  if (const std::uint64_t loads = platform::module_changes().loads;
      candidate == nullptr && loads_searched.exchange(loads) != loads) {
    std::unique_ptr<Interpreter> found = interpreter_in_process();
    const Interpreter* none = nullptr;
    if (candidate.compare_exchange_strong(none, found.get())) std::ignore = found.release();
  }
  if (candidate == nullptr) return;
  const std::optional<bool> fits = candidate.load()->layout_fits();
  if (fits == true) checked = candidate.load();
  if (fits == false) is_refused = true;
}

std::uint64_t fingerprint() noexcept {
  const Interpreter* interpreter = checked.load(std::memory_order_acquire);
  if (interpreter == nullptr) return 0;
  std::uint64_t hash = 0;
  interpreter->walk<DirectMemory>([&](Address frame, Address code) {
    const auto position = DirectMemory::read<std::uint32_t>(frame + interpreter->layout.frame_instruction);
    hash = mixed(hash + position, interpreter->identity_of(code));
  });
  return hash;
}

std::vector<Frame> frames() {
  std::vector<Frame> found;
  const Interpreter* interpreter = checked.load(std::memory_order_acquire);
  if (interpreter == nullptr) return found;
  interpreter->walk<DirectMemory>([&](Address frame, Address code) {
    const Address names = code + interpreter->layout.code_file;
    found.push_back({interpreter->text_of(DirectMemory::read(names + sizeof(Address))),
                     interpreter->text_of(DirectMemory::read(names)), interpreter->line_of(frame, code)});
  });
  return found;
}

std::uintptr_t interpreter_address() {
  const Interpreter* interpreter = checked.load(std::memory_order_acquire);
  return interpreter != nullptr ? reinterpret_cast<Address>(interpreter->thread_state) : 0;
}

}  // namespace backstall::runtime::python

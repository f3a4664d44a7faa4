// A recording's description of the APIs that it covers. The analysis asks this table for operations and
// traits, and never tests a function's name or id.

#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "trace/format/functions.hpp"

namespace backstall::trace {

enum class StatusClass : std::uint8_t {
  kOk,
  kNotReady,
  kOutOfMemory,
  kBuildFailed,
  kNoDriver,
  kOther,
  kDeviceFault,  // An earlier command crashed, and every later call repeats its error.
  kHarmless,     // A failure that correct programs meet, as in a call after the driver has shut down.
};

// What a call returned, or how a command ended. The code is the API's own, and 0 is success.
struct Status {
  std::int32_t code = 0;
  StatusClass status_class = StatusClass::kOk;
  std::string name;  // Empty if the API has no name for the code.

  [[nodiscard]] bool is_failure() const {
    return status_class != StatusClass::kOk && status_class != StatusClass::kNotReady;
  }
  bool operator==(const Status&) const = default;
};

// Code between the program and the API that only passes calls on. A call site is the first frame outside it.
struct Wrappers {
  std::vector<std::string> files;              // Names of source files, without their folders.
  std::vector<std::string> function_prefixes;  // Such as a namespace.
  std::vector<std::string> library_prefixes;   // How the names of shared libraries begin.
  // Parts of paths that show a module, a source file or a script to be a library's, wherever it lies.
  std::vector<std::string> library_paths;
  // How the names of a compiler's launch stubs begin. The rest is the mangled name of a kernel, and a host
  // function with that kernel's name is a stub too.
  std::vector<std::string> stub_prefixes;

  bool operator==(const Wrappers&) const = default;
};

struct ApiInfo {
  enum Trait : std::uint32_t {
    // It draws. A compute API may borrow its objects, and its driver orders work by the objects in use.
    kGraphics = 1,
    // Some functions that can use a memory object are not recorded.
    kPartlyRecorded = 2,
    // Calls return no status, so a failure shows on the later call that asked for it.
    kErrorsByQuery = 4,
    // Kernels reach memory by plain addresses, so any of them may use any allocation.
    kRawPointers = 8,
    // The end of a context frees its objects, and a kernel is a part of its program with no life of its own.
    kContextOwnsObjects = 16,
    // Each piece of a program's compiled code is loaded when it is first needed, and then kept.
    kLoadsLazily = 32,
  };

  ApiId id = 0;
  std::string name;
  std::string queue_label = "Queue";  // What a timeline calls one of its queues.
  std::uint32_t traits = 0;
  std::vector<std::string> name_prefixes;  // A narrow label may drop these from a function's name.
  Wrappers wrappers;
  std::vector<Status> statuses;
  std::string no_driver_message;  // What to tell the user after a status of the class kNoDriver.

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
  // A code that is not listed is a failure with no name.
  [[nodiscard]] Status status(std::int32_t code) const {
    if (code == 0) return {};
    const auto found = std::ranges::find(statuses, code, &Status::code);
    return found != statuses.end() ? *found : Status{code, StatusClass::kOther, {}};
  }
  bool operator==(const ApiInfo&) const = default;
};

struct FunctionInfo {
  enum Trait : std::uint32_t {
    kAcquiresShared = 1 << 0,  // Takes objects over from a graphics API.
    kReleasesShared = 1 << 1,  // Gives such objects back.
    kUnmaps = 1 << 2,          // Ends the host's access to a mapping, as a command in the queue.
    kPresents = 1 << 3,        // Shows a frame.
    kHidesUses = 1 << 4,       // Once it is called, commands may use objects that their records do not name.
    kRunsOnHost = 1 << 5,      // Its command runs on a thread of the driver, and not on the device.
    kReadsDeviceTimes = 1 << 6,  // Gives the program a command's timestamps.
    kFindsDrivers = 1 << 7,      // Lists the installed drivers.
    kFailureMatters = 1 << 8,    // Programs do not call it just to see whether it fails.
    kDropsReference = 1 << 9,    // Frees a memory object only if that was its last reference.
    kFlushes = 1 << 10,          // Hands queued commands to the device.
    kPolls = 1 << 11,            // Tells whether a command has ended.
    kReadsBinary = 1 << 12,      // Can give a program's binary, which some drivers compile only then.
    kMayCompile = 1 << 13,       // If it is slow, the driver was compiling or loading code.
    kReadsErrors = 1 << 14,      // Tells whether earlier calls failed.
    kSetsDestructor = 1 << 15,   // Asks to be told when a memory object is freed.
    // These say what a function is for, where its operation does not.
    kSetsUp = 1 << 16,
    kPreparesLaunch = 1 << 17,
    kManagesLifetime = 1 << 18,
    kQueries = 1 << 19,
    kLaunchesGraph = 1 << 20,  // Starts many commands that were put together beforehand.
    kUsesPool = 1 << 21,       // Takes memory from the driver's pool or returns it, in a queue's order.
    kAsynchronous = 1 << 22,   // A copy that the program calls in order not to wait.
  };

  std::string name = "unknown function";
  ApiId api = 0;
  Operation operation = Operation::kQuick;
  std::uint32_t traits = 0;

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
  bool operator==(const FunctionInfo&) const = default;
};

// An id that was never added stands for an unknown function, or an unknown API.
class FunctionTable {
 public:
  void add(ApiInfo api) {
    const ApiId id = api.id;
    if (id >= apis_.size()) apis_.resize(id + 1U);
    if (id != 0) apis_[id] = std::move(api);
  }
  void add(FunctionId id, FunctionInfo function) {
    if (id >= functions_.size()) functions_.resize(id + 1U);
    if (id != kNoFunction) functions_[id] = std::move(function);
  }

  // Both lists are indexed by id, so they have entries for the unused ids too.
  [[nodiscard]] const std::vector<ApiInfo>& apis() const { return apis_; }
  [[nodiscard]] const std::vector<FunctionInfo>& functions() const { return functions_; }

  [[nodiscard]] const ApiInfo& api(ApiId id) const { return apis_[id < apis_.size() ? id : 0]; }
  [[nodiscard]] const FunctionInfo& operator[](FunctionId id) const {
    return functions_[id < functions_.size() ? id : kNoFunction];
  }
  [[nodiscard]] const ApiInfo& api_of(FunctionId id) const { return api((*this)[id].api); }
  // The id itself if the table lists it, and otherwise kNoFunction.
  [[nodiscard]] FunctionId checked(FunctionId id) const { return (*this)[id].api != 0 ? id : kNoFunction; }

  bool operator==(const FunctionTable&) const = default;

 private:
  std::vector<ApiInfo> apis_{1};
  std::vector<FunctionInfo> functions_{1};
};

}  // namespace backstall::trace

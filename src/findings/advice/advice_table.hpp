// The form in which a backend supplies the advice for its API.

#pragma once

#include <span>
#include <string_view>

#include "findings/advice/cause.hpp"

namespace backstall::findings {

struct AdviceEntry {
  Cause cause{};
  // Whole sentences. They may use the placeholders of the cause's neutral text, and if they are left empty,
  // that text applies.
  std::string_view text;
  std::string_view fix;  // The fix that removes this cause in this API, if there is one.
  // If this is set, the entry is only for runs on that system. It comes before the cause's general entry.
  std::string_view system;
};

// An API's own words, for titles and evidence. The defaults suit any API.
struct ApiTerms {
  std::string_view released = "released";  // Completes "memory that had been ...".
  std::string_view event = "event";        // The object that tells when a command has ended.
  // For a graphics API: the field of evidence that holds another API's wait for its work.
  std::string_view wait_field = "graphics_wait_s";
  std::string_view queue = "queue";
  std::string_view program = "program";
  std::string_view work_item = "work-item";
  std::string_view work_group = "work-group";
  std::string_view compiling = "Compiling";  // Begins a sentence about the time in builds.
  std::string_view platform = "a platform";  // What a program asks for as it looks for a driver.
};

// A framework or library that calls the API for the program. Its users cannot follow advice about the API's
// own functions, and what it does inside is not theirs to change.
struct Framework {
  enum Trait : std::uint32_t {
    // It keeps memory and other objects for reuse, and tells the program itself when it cannot get any.
    kCaches = 1,
    kRunsUsersKernels = 2,  // The program writes the kernels, and chooses their launch shapes.
    kIsCalledDirectly = 4,  // Its marks count only in the frame that the program's own line has called.
  };

  std::string_view name;
  // A frame is the framework's if the path of its module or script, or its function's name, has one of these.
  std::span<const std::string_view> marks;
  std::uint32_t traits = 0;
  std::span<const AdviceEntry> entries;  // Only their texts count. They take the place of the API's.
  std::string_view memory_hint;          // A sentence on how to see what is in its cache.

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
};

// A table lists only the causes for which the neutral advice falls short.
struct AdviceTable {
  std::string_view api;  // The API's name in a recording. Its id will not do, as that is the recording's own.
  ApiTerms terms;
  std::span<const AdviceEntry> entries;
  std::span<const Framework> frameworks;  // If a stack shows several, the first one counts.
  // How the names of kernels begin that also wait for other processes, as a collective operation does.
  std::span<const std::string_view> collective_kernels;
  // The names of the errors after which the API's runtime sets itself up, and makes the call again.
  std::span<const std::string_view> retried_errors;
};

using AdviceTables = std::span<const AdviceTable>;

}  // namespace backstall::findings

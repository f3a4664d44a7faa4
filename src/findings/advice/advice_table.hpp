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
};

// A table lists only the causes for which the neutral advice falls short.
struct AdviceTable {
  std::string_view api;  // The API's name in a recording. Its id will not do, as that is the recording's own.
  ApiTerms terms;
  std::span<const AdviceEntry> entries;
};

using AdviceTables = std::span<const AdviceTable>;

}  // namespace backstall::findings

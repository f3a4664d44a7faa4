// Tells whether waits end on a *beat*: a steady period such as the timer's tick or the display's frame.
//
// A length near the period proves nothing, as a copy can take that long. Nor does a fixed phase alone: in a
// loop that something else paces, a copy also ends at a fixed phase. Only a wait for the beat ends at the
// same phase whether it began early or late.

#pragma once

#include <optional>
#include <span>

#include "model/run.hpp"

namespace backstall::findings {

struct Beat {
  Nanos period = 0;          // The one that fits best, which may differ a little from the nominal one.
  double share_on_beat = 0;  // Of the waits that were examined, those within a tenth of a period of it.
};

// `waits` are in order of their ends. Nothing if they do not end on a beat of about `period`, or if they are
// too few or too even to show it.
std::optional<Beat> find_beat(std::span<const model::Interval> waits, Nanos period);

}  // namespace backstall::findings

// What `doctor` says about a device's sharing with OpenGL, as text and as JSON.

#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "backends/opencl/calibration/hand_overs.hpp"
#include "text/json/json_writer.hpp"
#include "text/screen.hpp"

namespace backstall::opencl::calibration {

struct MeasuredSharing {
  std::optional<HandOvers> native;    // With the driver's own sharing.
  std::optional<HandOvers> provided;  // With the fix `sharing`, which is tried where the driver refuses.
  std::string problem;                // Why one of them is missing.

  [[nodiscard]] bool driver_refuses() const {
    return native && !native->window_system.empty() && native->samples.empty();
  }
  [[nodiscard]] bool fix_provides() const { return provided && !provided->samples.empty(); }
};

void write_sharing(const MeasuredSharing& sharing, Screen& screen, std::size_t label_width);
JsonObject sharing_json(const MeasuredSharing& sharing);

}  // namespace backstall::opencl::calibration

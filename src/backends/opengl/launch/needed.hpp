// Whether a run needs the OpenGL backend, which the launcher and the injected library must agree on.

#pragma once

#include "settings/settings.hpp"

namespace backstall::opengl::launch {

inline bool is_needed(const Settings& settings) {
  // The fix `sharing` needs the shims only to keep EGL's last error as the program left it.
  return settings.records() || settings.enabled(Fix::kWaits) || settings.enabled(Fix::kSharing);
}

}  // namespace backstall::opengl::launch

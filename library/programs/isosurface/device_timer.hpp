// Times OpenGL commands on the device's clock, for --stats.

#pragma once

#include <epoxy/gl.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "platform/clock.hpp"

namespace backstall::isosurface {

// Its query objects are freed with the context.
class DeviceTimer {
 public:
  template <class Commands>
  void time(const std::string& name, const Commands& commands) {
    Timed& timed = timed_.emplace_back(Timed{name});
    glGenQueries(2, timed.queries.data());
    glQueryCounter(timed.queries[0], GL_TIMESTAMP);
    commands();
    glQueryCounter(timed.queries[1], GL_TIMESTAMP);
  }

  // The total time for each name, in the order of first use. Waits for the commands.
  [[nodiscard]] std::vector<std::pair<std::string, Nanos>> totals() const {
    std::vector<std::pair<std::string, Nanos>> totals;
    for (const Timed& timed : timed_) {
      auto total = std::ranges::find(totals, timed.name, &std::pair<std::string, Nanos>::first);
      if (total == totals.end()) total = totals.insert(total, {timed.name, 0});
      total->second += stamp(timed.queries[1]) - stamp(timed.queries[0]);
    }
    return totals;
  }

 private:
  struct Timed {
    std::string name;
    std::array<GLuint, 2> queries{};
  };

  static Nanos stamp(GLuint query) {
    GLint64 time = 0;
    glGetQueryObjecti64v(query, GL_QUERY_RESULT, &time);
    return time;
  }

  std::vector<Timed> timed_;
};

}  // namespace backstall::isosurface

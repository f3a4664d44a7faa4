// Adds to a run what only the machine that it ran on can tell: the names of its call sites, and its devices'
// cached calibrations.

#pragma once

#include <map>
#include <set>
#include <string>

#include "model/run.hpp"

namespace backstall::cli {

// It remembers the names, so that it can serve a run that grows.
class LocalFacts {
 public:
  void add_to(model::Run& run);
  void name_call_sites(model::Run& run);

 private:
  std::map<std::pair<std::string, std::string>, std::set<std::uint32_t>> looked_up_;  // By path and build id.
  decltype(trace::Manifest::places) places_;
};

}  // namespace backstall::cli

// Gathers the evidence by which a recording without any call can be explained.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "platform/process_tree.hpp"

namespace backstall::cli {

class EmptyRecordingEvidence {
 public:
  explicit EmptyRecordingEvidence(std::string spool);

  // For a program that may end before anyone can look at its process.
  void examine_file(const std::filesystem::path& file, const std::string& name);
  void examine(platform::ProcessId process, const std::string& name);
  // Call it once the program has ended.
  void find_survivors();

  // Sentences on the causes that were seen, or else on the best guess; none if there is no evidence.
  [[nodiscard]] std::vector<std::string> causes() const;

 private:
  // In the order in which they are told. From kLoadedUnused on, one is told only if no earlier one was seen.
  enum class Cause { kSandbox, kOtherUser, kNotEntered, kSurvivor, kOtherApi, kLoadedUnused };

  void note_library(std::string_view path, const std::string& name);

  std::string spool_;
  std::filesystem::path injected_library_;
  std::map<Cause, std::string> sentences_;
};

}  // namespace backstall::cli

// Tells from a call's stack which framework or library made the call for the program.

#pragma once

#include <map>

#include "findings/advice/advisor.hpp"
#include "model/run.hpp"

namespace backstall::findings {

class Frameworks {
 public:
  Frameworks(const model::Run& run, const Advisor& advisor);

  // Null if the program made the call itself. A call without a stack is put down to a framework that caches,
  // if the run has one, so that the program is not blamed for what that did.
  [[nodiscard]] const Framework* of(const model::Call& call) const {
    return of_stack(run_.api_of(call).id, call.stack);
  }
  // Whether the run's stacks pass through a framework that caches.
  [[nodiscard]] bool any() const;
  [[nodiscard]] bool caches(const model::Call& call) const;
  // The one whose words suit a finding at this stack, which may be kNone.
  [[nodiscard]] const Framework* for_advice(std::string_view api, model::Index stack) const;
  // Whether the program's authors can change the launch. It is false where that is not sure.
  [[nodiscard]] bool is_users_launch(const model::Command& launch) const;
  // Whether the command is a kernel that also waits for other processes.
  [[nodiscard]] bool is_collective(const model::Command& command) const;

  struct CachedMemory {
    const Framework* framework = nullptr;  // The one that holds most.
    std::uint64_t bytes = 0;
  };
  // What caches hold of these allocations.
  [[nodiscard]] CachedMemory cached_part_of(std::span<const model::Index> allocations) const;

 private:
  struct Api {
    AdviceTable table;
    const Framework* main = nullptr;  // The first that caches, of those that the run's stacks pass through.
  };

  [[nodiscard]] const Framework* of_stack(trace::ApiId api, model::Index stack) const;

  const model::Run& run_;
  std::vector<Api> apis_;  // By id.
  mutable std::map<std::pair<trace::ApiId, model::Index>, const Framework*> by_stack_;
};

}  // namespace backstall::findings

#include "backends/cuda/recording/interop.hpp"

#include "backends/cuda/recording/memory.hpp"

namespace backstall::cuda::recording {

CUresult record_hand_over(Recorder& recorder, runtime::ThreadLog& log, Enqueue enqueue, unsigned count,
                          const CUgraphicsResource* resources, const DriverCall& call) {
  enqueue.may_be_slow = true;
  return record_work(recorder, log, enqueue, call, [&](EnqueueRecord& record) {
    std::vector<trace::Id> uses;
    for (CUgraphicsResource resource : std::span(resources, resources != nullptr ? count : 0)) {
      if (const auto place =
              address_map().find(MemoryReference::kObject, reinterpret_cast<std::uintptr_t>(resource)))
        uses.push_back(place->block.id);
    }
    record.write({.uses = uses});
  });
}

}  // namespace backstall::cuda::recording

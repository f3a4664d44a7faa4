#pragma once

#include <deque>

#include "backends/opencl/fixes/pool/recipe.hpp"
#include "backends/opencl/state/fence.hpp"

namespace backstall::opencl::fixes {

struct UnfinishedFill {
  std::shared_ptr<api::Queue> queue;  // Releasing it might wait for the fill.
  api::Event event;
};

struct Shelved {
  Recipe recipe;
  cl_mem memory = nullptr;
  api::MemoryShape shape;
  std::shared_ptr<ContextBook> context;
  DeviceBook* device = nullptr;
  Fence uses;
  UnfinishedFill unfinished_fill;
};

// The objects that the program has released and we keep. It never calls the driver.
class Shelf {
 public:
  // The program has got an object, new or reused, which we may shelve later.
  void lend(cl_mem memory, const Recipe& recipe);
  // Forgets the loan. Nothing if it was not one.
  std::optional<Recipe> take_back(cl_mem memory);

  void put(Shelved shelved);
  // The oldest, whose uses are the likeliest to have ended.
  std::optional<Shelved> take(const Recipe& recipe);

  // In these two, `live_bytes` includes what is on the shelf.
  void note_live_bytes(std::uint64_t live_bytes);
  // What must go so that `bytes` more fit under the most that the program itself has ever held.
  std::vector<Shelved> make_room(std::uint64_t live_bytes, std::uint64_t bytes);
  // Null takes all.
  std::vector<Shelved> take_all(cl_context context);

 private:
  Shelved remove(const std::deque<Shelved>::iterator& place);

  std::mutex mutex_;
  std::unordered_map<cl_mem, Recipe> lent_;
  std::deque<Shelved> shelved_;
  std::uint64_t shelved_bytes_ = 0;
  std::uint64_t program_peak_ = 0;
};

}  // namespace backstall::opencl::fixes

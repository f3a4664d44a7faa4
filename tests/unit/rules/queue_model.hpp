// Simulates FPGA stages joined by bounded queues, cycle by cycle, with the counters that an FPGA has.
// A cycle is 1 ns.

#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "run_builder.hpp"

namespace backstall::queue_model {

struct Queue {
  std::size_t from = 0;
  std::size_t to = 0;
  int depth = 1;
  int fill = 0;  // A queue that closes a cycle starts with items.
  Nanos full_cycles = 0;
  Nanos empty_cycles = 0;
};

// For each item it reads once from every queue into it, works, and writes once to every queue out of it.
struct Worker {
  std::vector<int> costs{1};  // The cycles of work for successive items, over and over.
  bool in_turn = false;       // It waits for its queues one after the other, and not for all at once.
  Nanos idle_before = 0;      // An autorun kernel is counted, and waits, before the others are launched.
};

struct Design {
  std::vector<Worker> workers;
  std::vector<Queue> queues;
  int items = 200;
};

inline std::string stage_name(std::size_t worker) { return "s" + std::to_string(worker); }

class Simulation {
 public:
  explicit Simulation(Design design) : design_(std::move(design)), states_(design_.workers.size()) {
    for (Queue& queue : design_.queues) {
      states_[queue.from].outputs.push_back(&queue);
      states_[queue.to].inputs.push_back(&queue);
    }
    for (State& state : states_) state.pending = state.inputs;
    for (bool running = true; running; ++cycles_) {
      running = false;
      for (std::size_t i = 0; i < states_.size(); ++i) {
        if (states_[i].done == design_.items) continue;
        step(design_.workers[i], states_[i]);
        states_[i].window = cycles_ + 1;
        running = true;
      }
    }
  }

  [[nodiscard]] Nanos cycles() const { return cycles_; }

  [[nodiscard]] synthetic::RunBuilder counters() const {
    synthetic::RunBuilder run;
    run.clock_rate(1e9);
    for (std::size_t i = 0; i < states_.size(); ++i) {
      const Nanos idle = design_.workers[i].idle_before;
      run.stage({.name = stage_name(i), .window = states_[i].window + idle, .autorun = idle > 0});
    }
    for (std::size_t i = 0; i < design_.queues.size(); ++i) {
      const Queue& queue = design_.queues[i];
      const Worker& reader = design_.workers[queue.to];
      const bool idles_here = !reader.in_turn || states_[queue.to].inputs.front() == &queue;
      run.channel({.name = "c" + std::to_string(i),
                   .writer = stage_name(queue.from),
                   .reader = stage_name(queue.to),
                   .full = queue.full_cycles,
                   .empty = queue.empty_cycles + (idles_here ? reader.idle_before : 0),
                   .items = static_cast<std::uint64_t>(design_.items),
                   .depth = static_cast<std::uint64_t>(queue.depth)});
    }
    return run;
  }

 private:
  struct State {
    std::vector<Queue*> inputs;
    std::vector<Queue*> outputs;
    std::vector<Queue*> pending;
    bool writing = false;
    int work_left = 0;
    int done = 0;
    Nanos window = 0;
  };

  // Returns whether no queue is left to wait for.
  static bool use_queues(const Worker& worker, State& state) {
    bool stalled = false;
    std::erase_if(state.pending, [&](Queue* queue) {
      if (stalled && worker.in_turn) return false;
      const bool ready = state.writing ? queue->fill < queue->depth : queue->fill > 0;
      if (ready) queue->fill += state.writing ? 1 : -1;
      if (!ready) ++(state.writing ? queue->full_cycles : queue->empty_cycles);
      stalled = stalled || !ready;
      return ready;
    });
    return !stalled;
  }

  static void step(const Worker& worker, State& state) {
    if (!state.writing) {
      if (!use_queues(worker, state)) return;
      state.writing = true;
      state.work_left = worker.costs[static_cast<std::size_t>(state.done) % worker.costs.size()];
      state.pending = state.outputs;
    }
    if (--state.work_left > 0 || !use_queues(worker, state)) return;
    state.writing = false;
    state.pending = state.inputs;
    ++state.done;
  }

  Design design_;
  std::vector<State> states_;
  Nanos cycles_ = 0;
};

}  // namespace backstall::queue_model

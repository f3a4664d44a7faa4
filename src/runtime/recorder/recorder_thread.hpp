// The recorder's background thread. It samples CPU use, lets each backend collect its device times, and ends
// the recording when its duration is over.

#pragma once

namespace backstall::runtime {

// A backend's share of the thread's work.
class Collector {
 public:
  // Runs on the recorder's thread every 10 to 20 ms. Returns true if results are still outstanding. It may
  // race with `finish`, and must not start to call the driver once `recorder_is_active` is false.
  virtual bool collect() = 0;
  // The last chance to call the driver. It runs once, on the thread that shuts the recorder down.
  virtual void finish() = 0;

 protected:
  ~Collector() = default;
};

// `collector` must never be destroyed. It stays registered in a forked child.
void add_collector(Collector& collector);

// Call it after each of the program's set-up calls; it may throw. `driver_may_be_new` is for a call that
// creates a queue or a context. It registers `shut_down_recorder` as an exit handler again, so that this runs
// before that driver's exit handlers. In a forked child, only such a call starts the recorder.
void start_recorder(bool driver_may_be_new);
// True from `start_recorder` until `shut_down_recorder`.
bool recorder_is_active();
// Starts the thread again if it was stopped because the last watched thread ended.
void resume_recorder_thread();
// Finishes the collectors, takes a last sample and stops the thread for good.
void shut_down_recorder() noexcept;

// Call it in a forked child.
void forget_parent_recording();

}  // namespace backstall::runtime

// The one layer that counts references, in the object table. It sits below the recorder and above the fixes.

#pragma once

#include "backends/opencl/api/layer.hpp"
#include "runtime/objects/object_table.hpp"

namespace backstall::opencl {

// Retains, and releases that leave a reference, go straight to the driver. Only an object's last release goes
// through the layers below, so those need no count: a release that reaches one is the object's end for it.
// Of two threads that release at once, exactly one makes the last release.
class ReferenceCountingLayer : public api::Layer {
 public:
  // Contexts, queues, memory objects, kernels and programs are always counted. Events are released often, and
  // so are counted only where some layer needs it.
  struct Options {
    bool counts_events = true;
  };

  // `driver` is the table below the lowest layer that uses `objects`.
  ReferenceCountingLayer(api::Table& top, const api::Table& driver, runtime::ObjectTable& objects,
                         Options options);

  // A shortcut for a layer above this one. If the release of `handle` is not the program's last, this counts
  // it and returns true. The caller must then pass the release straight to `driver()`.
  [[nodiscard]] bool count_release_unless_last(const void* handle, runtime::ObjectKind kind) const;
  [[nodiscard]] const api::Table& driver() const { return driver_; }

  // For a layer above this one, after a release has returned: the id of the object whose last reference the
  // program gave up in that call, or 0.
  static trace::Id take_released_id();

  // For references to events that a layer above this one holds for itself. They keep the fixes' state of the
  // event alive, and the program's last release is still reported when it happens. Release an event that the
  // program never saw in this way too. Neither takes a lock unless some fix has attached state to an event.
  [[nodiscard]] cl_int retain_own_event(cl_event event) const;
  cl_int release_own_event(cl_event event) const;

 private:
  template <auto Retain, runtime::ObjectKind kKind, class Handle>
  cl_int retain(Handle handle) const;
  template <auto Release, runtime::ObjectKind kKind, class Handle>
  cl_int release(Handle handle) const;
  template <auto Retain, auto Release, runtime::ObjectKind kKind, class Handle>
  void count(api::Table& top);

  api::Table driver_;
  runtime::ObjectTable& objects_;
};

}  // namespace backstall::opencl

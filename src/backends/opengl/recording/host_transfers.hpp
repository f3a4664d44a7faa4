// Records the bytes that a call moves between host memory and a buffer or an image.

#pragma once

#include "backends/opengl/recording/recording_state.hpp"
#include "runtime/recorder/digests.hpp"

namespace backstall::opengl::recording {

// Whether the call moves bytes between the host's memory and an object, or maps one.
bool touches_host_memory(const Bindings& bindings, const Call& call);

// Call it after such a call, once its command has been written.
std::optional<HostTransfer> note_host_transfer(const RecordedCall& recorded, runtime::TransferOrigin origin,
                                               Word result);

}  // namespace backstall::opengl::recording

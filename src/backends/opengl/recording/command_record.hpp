// Records the command that a call queues in its context: its device time, its objects and what it waits for.

#pragma once

#include "backends/opengl/recording/recording_state.hpp"
#include "runtime/recorder/call_record.hpp"

namespace backstall::opengl::recording {

class CommandRecord {
 public:
  // Construct it before the call. It decides whether to time the command.
  CommandRecord(const RecordedCall& recorded, Nanos now);

  // Whether the call makes a command.
  [[nodiscard]] static bool is_needed(const Bindings& bindings, const Call& call);
  // Call it straight after the call.
  void end_timing(const runtime::CallRecord& call_record);
  // Call it once the call's new storage has been noted.
  void write(runtime::CallRecord& call_record, Word result);

 private:
  // Fills the log's `scratch_ids` with the command that this one waits for, or 0, and then the memory it
  // uses.
  void list_dependencies(GroupState& group, Word result);

  const RecordedCall& recorded_;
  trace::Command record_{};
  runtime::CommandHistory* history_ = nullptr;
  bool on_host_;  // The command is a transfer or a mapping, which the call itself carries out.
};

}  // namespace backstall::opengl::recording

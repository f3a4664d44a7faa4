#include "platform/job.hpp"

#include <windows.h>

#include <atomic>

#include "platform/windows/child.hpp"
#include "platform/windows/console_events.hpp"
#include "platform/windows/pe_image.hpp"

namespace backstall::platform {
namespace {

std::atomic<DWORD> interruptible_thread{0};

// Ends only the thread, with the exception's code.
LONG WINAPI end_crashed_work(EXCEPTION_POINTERS* exception) {
  if (GetCurrentThreadId() == interruptible_thread) ExitThread(exception->ExceptionRecord->ExceptionCode);
  return EXCEPTION_CONTINUE_SEARCH;
}

DWORD WINAPI run_interruptible_work(void* work) {
  interruptible_thread = GetCurrentThreadId();
  return static_cast<DWORD>((*static_cast<const std::function<int()>*>(work))());
}

// Suspends the thread for good, at a moment when it is in this program's own code. Inside the system it may
// hold the heap's lock. If it stays there, it is waiting for something, and holds no such lock.
void abandon_thread(HANDLE thread) {
  constexpr int kMaxTries = 100;
  const PeImage own_code(GetModuleHandleW(nullptr));
  for (int tries = 1;; ++tries) {
    CONTEXT context{.ContextFlags = CONTEXT_CONTROL};
    SuspendThread(thread);
    if (GetThreadContext(thread, &context) == 0 || tries == kMaxTries ||
        context.Rip - reinterpret_cast<DWORD64>(own_code.bytes().data()) < own_code.bytes().size())
      return;
    ResumeThread(thread);
    Sleep(1);
  }
}

}  // namespace

class Job::Supervisor {
 public:
  ConsoleEvents events;
  std::optional<Child> program;
};

Job::Job(const std::vector<std::string>& /*command*/) : supervisor_(std::make_unique<Supervisor>()) {}

Job::~Job() = default;

ProcessId Job::start(const Launch& launch) { return supervisor_->program.emplace(launch).id(); }

ProcessResult Job::wait() { return supervisor_->program->wait(); }

std::optional<ProcessResult> Job::wait_for(Nanos limit) { return supervisor_->program->wait_for(limit); }

std::optional<Termination> Job::last_request_to_end() const { return supervisor_->events.last(); }

// Windows cannot fork, so the work gets a thread. It has no need of a process's protection from a lack of
// memory, as an allocation fails here where Linux would kill.
std::optional<ProcessResult> Job::run_interruptibly(const std::function<int()>& work) {
  constexpr DWORD kPollMilliseconds = 50;
  SetUnhandledExceptionFilter(end_crashed_work);
  int events_before = supervisor_->events.count();
  const Handle thread(
      CreateThread(nullptr, 0, run_interruptible_work, const_cast<std::function<int()>*>(&work), 0, nullptr));
  if (!thread) throw std::system_error(last_error(), "cannot start a thread");
  while (WaitForSingleObject(thread.get(), kPollMilliseconds) == WAIT_TIMEOUT) {
    // While the program runs, Ctrl-C is meant for it.
    if (!wait_for(-kMillisecond)) events_before = supervisor_->events.count();
    if (supervisor_->events.count() == events_before) continue;
    abandon_thread(thread.get());
    return std::nullopt;
  }
  DWORD code = 0;
  GetExitCodeThread(thread.get(), &code);
  return ProcessResult{termination_with(code)};
}

}  // namespace backstall::platform

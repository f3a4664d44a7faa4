#include "platform/windows/child.hpp"

#include <psapi.h>

#include <algorithm>
#include <array>

#include "platform/windows/command_text.hpp"
#include "platform/windows/environment_block.hpp"
#include "platform/windows/process_entry.hpp"

namespace backstall::platform {
namespace {

// What a new process is told of its window and its standard handles: what this one was told, but for
// `launch`.
class StartupInfo {
 public:
  explicit StartupInfo(const Launch& launch) {
    GetStartupInfoW(&info_);
    info_.lpReserved = nullptr;
    const bool redirects = !launch.input.empty() || !launch.output.empty() || !launch.errors.empty();
    const std::array handles{stream(0, STD_INPUT_HANDLE, launch.input),
                             stream(1, STD_OUTPUT_HANDLE, launch.output),
                             stream(2, STD_ERROR_HANDLE, launch.errors)};
    if (!redirects) return;
    // The C runtime's list of inherited files would name the old handles.
    info_ = {.cb = sizeof info_,
             .dwFlags = STARTF_USESTDHANDLES,
             .hStdInput = handles[0],
             .hStdOutput = handles[1],
             .hStdError = handles[2]};
  }

  STARTUPINFOW* get() { return &info_; }

 private:
  HANDLE stream(std::size_t index, DWORD standard, const std::filesystem::path& path) {
    if (!path.empty()) {
      const bool is_input = standard == STD_INPUT_HANDLE;
      files_.at(index) = Handle(CreateFileW(path.c_str(), is_input ? GENERIC_READ : GENERIC_WRITE,
                                            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                            is_input ? OPEN_EXISTING : CREATE_ALWAYS, 0, nullptr));
      if (!files_.at(index)) throw std::system_error(last_error(), "cannot open " + path.string());
    }
    HANDLE handle = path.empty() ? GetStdHandle(standard) : files_.at(index).get();
    SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    return handle;
  }

  STARTUPINFOW info_{};
  std::array<Handle, 3> files_;
};

// Wine's jobs count no time, so this is 0 there.
Nanos cpu_time_of_job(HANDLE job) {
  constexpr Nanos kUnit = 100;
  JOBOBJECT_BASIC_ACCOUNTING_INFORMATION all{};
  QueryInformationJobObject(job, JobObjectBasicAccountingInformation, &all, sizeof all, nullptr);
  return kUnit * (all.TotalKernelTime.QuadPart + all.TotalUserTime.QuadPart);
}

}  // namespace

Child::Child(const Launch& launch, Descendants descendants)
    : breakaway_(descendants == Descendants::kIncluded ? JOB_OBJECT_LIMIT_BREAKAWAY_OK
                                                       : JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK),
      job_(CreateJobObjectW(nullptr, nullptr)) {
  const std::filesystem::path file =
      launch.file.empty() ? find_program(launch.arguments.front()) : launch.file;
  std::wstring command = command_text_for(launch.arguments);
  EnvironmentBlock environment;
  for (const auto& [name, value] : launch.environment) environment.set(name, value);
  StartupInfo startup(launch);
  PROCESS_INFORMATION started{};
  if (CreateProcessW(file.c_str(), command.data(), nullptr, nullptr, TRUE,
                     CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT, environment.block().data(), nullptr,
                     startup.get(), &started) == 0)
    throw LaunchError(last_error(), launch.arguments.front());
  process_ = Handle(started.hProcess);
  const Handle thread(started.hThread);
  set_job_limits(breakaway_ | JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE);
  AssignProcessToJobObject(job_.get(), process_.get());
  if (!launch.injected_library.empty()) enter_process(started, launch.injected_library, launch.on_note);
  ResumeThread(thread.get());
}

Child::~Child() {
  if (result_) return;
  TerminateProcess(process_.get(), 1);
  // Its files stay open until it has ended.
  constexpr DWORD kMaxMilliseconds = 2000;
  WaitForSingleObject(process_.get(), kMaxMilliseconds);
}

std::optional<ProcessResult> Child::wait_for(Nanos limit) {
  return wait_for_milliseconds(
      static_cast<DWORD>(std::clamp<Nanos>(limit / kMillisecond + 1, 0, INFINITE - 1)));
}

std::optional<ProcessResult> Child::wait_for_milliseconds(DWORD limit) {
  if (result_ || WaitForSingleObject(process_.get(), limit) == WAIT_TIMEOUT) return result_;
  set_job_limits(breakaway_);
  DWORD code = 1;
  GetExitCodeProcess(process_.get(), &code);
  PROCESS_MEMORY_COUNTERS memory{};
  GetProcessMemoryInfo(process_.get(), &memory, sizeof memory);
  result_ = {termination_with(code), cpu_time_of_job(job_.get()), memory.PeakWorkingSetSize};
  return result_;
}

void Child::set_job_limits(DWORD flags) const {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{.BasicLimitInformation = {.LimitFlags = flags}};
  SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
}

}  // namespace backstall::platform

// The probes of process_probes.hpp, for Linux.

#include "tests/programs/process_probes.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <thread>

namespace scenario {
namespace {

sigset_t signal_mask() {
  sigset_t mask;
  std::memset(&mask, 0, sizeof mask);
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return mask;
}

// Without SA_RESTART, so that the signal makes system calls fail.
void handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  sigaction(signal, &action, nullptr);
}

}  // namespace

unsigned thread_state_changed_by(const std::function<void()>& calls) {
  const sigset_t mask_before = signal_mask();
  std::fenv_t floating_point;
  std::feholdexcept(&floating_point);
  std::fesetround(FE_UPWARD);
  const bool is_missing = dlopen("/no/such/library.so", RTLD_NOW) == nullptr;
  errno = EDOM;
  calls();
  const int error = errno;
  const sigset_t mask = signal_mask();
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancellation);
  const std::array changes{error != EDOM,
                           is_missing && dlerror() == nullptr,
                           std::memcmp(&mask, &mask_before, sizeof mask) != 0,
                           cancellation != PTHREAD_CANCEL_ENABLE,
                           std::fegetround() != FE_UPWARD,
                           std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW) != 0};
  std::fesetenv(&floating_point);
  return bits_of(changes);
}

bool is_cancelled_only_after(const std::function<void()>& work) {
  struct Task {
    const std::function<void()>& work;
    bool is_done = false;
  } task{work};
  const auto run = [](void* argument) -> void* {
    auto& own = *static_cast<Task*>(argument);
    pthread_cancel(pthread_self());
    own.work();
    own.is_done = true;
    pthread_testcancel();
    return nullptr;
  };
  pthread_t thread{};
  void* result = nullptr;
  return pthread_create(&thread, nullptr, run, &task) == 0 && pthread_join(thread, &result) == 0 &&
         result == PTHREAD_CANCELED && task.is_done;  // NOLINT(performance-no-int-to-ptr): in the macro.
}

bool can_remap_after(std::size_t size, const std::function<void(std::span<char>)>& read_into) {
  // One more page is mapped, so that the range is not a whole number of huge pages.
  const std::size_t mapped = size + 4096;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  read_into({static_cast<char*>(start), size});
  void* moved = mremap(start, mapped, 2 * mapped, MREMAP_MAYMOVE);
  const bool has_moved = moved != MAP_FAILED;  // NOLINT(performance-no-int-to-ptr): in the macro.
  munmap(has_moved ? moved : start, has_moved ? 2 * mapped : mapped);
  return has_moved;
}

int deliveries_of_a_signal() {
  std::atomic<int> count = 0;
  handle(SIGRTMIN + 1, [](int, siginfo_t* info, void*) { ++*static_cast<std::atomic<int>*>(info->si_ptr); });
#ifdef __SANITIZE_THREAD__
  // ThreadSanitizer delays a signal handler for as long as its thread is inside the driver.
  pthread_sigqueue(pthread_self(), SIGRTMIN + 1, {.sival_ptr = &count});
#else
  sigqueue(getpid(), SIGRTMIN + 1, {.sival_ptr = &count});
#endif
  pause_until([&] { return count > 0; });
  return count;
}

int unexpected_descriptors_beside(const std::function<void()>& calls) {
  const int lowest = open("/dev/null", O_RDONLY);
  close(lowest);
  std::atomic<bool> done = false;
  const std::jthread caller([&] {
    calls();
    done = true;
  });
  int unexpected = 0;
  while (!done) {
    const int descriptor = open("/dev/null", O_RDONLY);
    unexpected += descriptor != lowest ? 1 : 0;
    close(descriptor);
  }
  return unexpected;
}

int open_file_count() {
  int count = 0;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed_meanwhile;
    count += entry.is_regular_file(closed_meanwhile) ? 1 : 0;
  }
  return count;
}

std::shared_ptr<void> start_interruptions() {
  handle(SIGRTMIN + 2, [](int, siginfo_t*, void*) {});
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGRTMIN + 2;
  event._sigev_un._tid = gettid();
  const itimerspec each_millisecond{{0, 1'000'000}, {0, 1'000'000}};
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
      timer_settime(timer, 0, &each_millisecond, nullptr) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot start a timer");
  return {timer, timer_delete};
}

std::vector<std::string_view> ways_to_end() {
  return {"return", "exit", "exit-in-thread", "quick_exit", "_exit", "exec"};
}

void end_by(std::string_view way) {
  std::fflush(stdout);
  if (way == "exit") std::exit(0);
  if (way == "exit-in-thread") std::thread([] { std::exit(0); }).join();
  if (way == "quick_exit") std::quick_exit(0);
  if (way == "_exit") _exit(0);
  if (way == "exec") execlp("true", "true", nullptr);
  if (way != "return") throw std::runtime_error("the program did not end");
}

void* function_of_library(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW);
  return handle != nullptr ? dlsym(handle, name) : nullptr;
}

bool input_has_ended() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, 0) > 0;
}

}  // namespace scenario

#include "platform/linux/witness_protocol.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <span>
#include <system_error>

namespace backstall::platform {

SignalReader::SignalReader() {
  sigset_t all;
  sigfillset(&all);
  file_ = file_from(signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!file_) throw std::system_error(last_error(), "cannot watch for signals");
}

std::vector<CaughtSignal> SignalReader::read_pending() const {
  std::array<signalfd_siginfo, 64> infos{};
  const ssize_t size = read(descriptor_of(file_), infos.data(), sizeof infos);
  std::vector<CaughtSignal> caught;
  for (const signalfd_siginfo& info :
       std::span(infos).first(size > 0 ? static_cast<std::size_t>(size) / sizeof infos[0] : 0)) {
    caught.push_back({static_cast<int>(info.ssi_signo), info.ssi_code,
                      static_cast<std::int32_t>(info.ssi_pid), info.ssi_uid, info.ssi_ptr});
  }
  return caught;
}

}  // namespace backstall::platform

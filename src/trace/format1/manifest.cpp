#include "trace/format1/manifest.hpp"

#include <array>
#include <nlohmann/json.hpp>
#include <string>

#include "trace/format1/records.hpp"

namespace backstall::trace::format1 {
namespace {

using nlohmann::json;

// The reader may run on another system, so it cannot ask the C library.
std::string linux_signal_name(std::uint32_t signal) {
  constexpr std::array kNames{"HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",  "FPE",
                              "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM", "STKFLT",
                              "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",  "XCPU",
                              "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS"};
  return signal <= kNames.size() ? std::string("SIG") + kNames.at(signal - 1)
                                 : "signal " + std::to_string(signal);
}

std::uint32_t code_in(const json& value) {
  return value.is_number_unsigned() ? value.get<std::uint32_t>() : 0;
}

}  // namespace

void upgrade_manifest(json& root) {
  root["calibration"] = root.at("device_figures");
  root["system"] = {{"name", "Linux"},
                    {"measures", json::array({"thread-cpu", "page-faults", "sleeps", "peak-host-memory"})},
                    {"library_prefixes", json::array({"libc.so", "libstdc++"})},
                    {"installed_folders", json::array({"/usr/lib", "/usr/bin/", "/lib/"})}};
  if (root.contains("missing"))
    root["missing"]["cause"] =
        static_cast<std::uint32_t>(stop_cause_of(code_in(root["missing"].at("cause"))));
  if (root.contains("outcome")) {
    json result = root["outcome"];
    const std::uint32_t signal = code_in(result.at("signal"));
    result["code"] = signal != 0 ? signal : code_in(result.at("exit_code"));
    result["abnormal"] = signal != 0;
    result["name"] = signal != 0 ? linux_signal_name(signal) : "";
    root["result"] = std::move(result);
  }
}

}  // namespace backstall::trace::format1

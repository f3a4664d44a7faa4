#include "backends/opencl/calibration/machine.hpp"

#include <windows.h>

#include <array>
#include <memory>
#include <type_traits>

#include "platform/library.hpp"
#include "platform/windows/wide_text.hpp"

namespace backstall::opencl::calibration {
namespace {

// All keys are below HKEY_LOCAL_MACHINE.
constexpr const wchar_t* kVersionKey = LR"(SOFTWARE\Microsoft\Windows NT\CurrentVersion)";
constexpr const wchar_t* kProcessorKey = LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)";
constexpr const wchar_t* kGraphicsKey = LR"(SYSTEM\CurrentControlSet\Control\GraphicsDrivers)";
constexpr const wchar_t* kVendorsKey = LR"(SOFTWARE\Khronos\OpenCL\Vendors)";
constexpr const wchar_t* kAdaptersKey =
    LR"(SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318})";

using RegistryText = std::array<wchar_t, 2048>;
using RegistryKey = std::unique_ptr<std::remove_pointer_t<HKEY>, decltype(&RegCloseKey)>;

// Of a list of texts it is the first.
std::string registry_text(const std::wstring& key, const wchar_t* name) {
  RegistryText text{};
  DWORD bytes = sizeof text;
  const LSTATUS status = RegGetValueW(HKEY_LOCAL_MACHINE, key.c_str(), name,
                                      RRF_RT_REG_SZ | RRF_RT_REG_MULTI_SZ, nullptr, text.data(), &bytes);
  return status == ERROR_SUCCESS ? platform::utf8(text.data()) : "";
}

std::optional<DWORD> registry_number(const wchar_t* key, const wchar_t* name) {
  DWORD number = 0;
  DWORD bytes = sizeof number;
  const LSTATUS status =
      RegGetValueW(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_DWORD, nullptr, &number, &bytes);
  return status == ERROR_SUCCESS ? std::optional(number) : std::nullopt;
}

enum class RegistryEntries { kSubkeys, kValues };

std::vector<std::wstring> registry_names(const wchar_t* path, RegistryEntries entries) {
  HKEY opened = nullptr;
  if (RegOpenKeyExW(HKEY_LOCAL_MACHINE, path, 0, KEY_READ, &opened) != ERROR_SUCCESS) return {};
  const RegistryKey key(opened, RegCloseKey);
  std::vector<std::wstring> names;
  for (DWORD index = 0;; ++index) {
    RegistryText name{};
    DWORD size = name.size();
    const LSTATUS status =
        entries == RegistryEntries::kSubkeys
            ? RegEnumKeyExW(key.get(), index, name.data(), &size, nullptr, nullptr, nullptr, nullptr)
            : RegEnumValueW(key.get(), index, name.data(), &size, nullptr, nullptr, nullptr, nullptr);
    if (status != ERROR_SUCCESS) return names;
    names.emplace_back(name.data());
  }
}

// Such as "Windows 10.0.22631.4317 (23H2)", which is Windows 11. The registry's name for the product says 10
// for both, and GetVersionEx answers by the executable's manifest.
std::string windows_version() {
  const auto get_version = reinterpret_cast<LONG(WINAPI*)(OSVERSIONINFOW*)>(
      platform::Library::load("ntdll.dll").symbol("RtlGetVersion"));
  OSVERSIONINFOW version{.dwOSVersionInfoSize = sizeof(OSVERSIONINFOW)};
  if (get_version == nullptr || get_version(&version) != 0) return "";
  std::string text = "Windows " + std::to_string(version.dwMajorVersion) + "." +
                     std::to_string(version.dwMinorVersion) + "." + std::to_string(version.dwBuildNumber);
  if (const std::optional update = registry_number(kVersionKey, L"UBR"))
    text += "." + std::to_string(*update);
  const std::string release = registry_text(kVersionKey, L"DisplayVersion");
  return release.empty() ? text : text + " (" + release + ")";
}

}  // namespace

// Backstall gets into a program through the loader's exports here, so layers play no part.
SystemLoader system_loader() {
  return {.name = "OpenCL.dll",
          .is_given_layer = false,
          .how_to_get_loader = "install your GPU vendor's driver, which brings OpenCL.dll",
          .how_to_get_driver = "install the graphics driver from NVIDIA, AMD or Intel"};
}

std::optional<Machine> describe_machine() {
  constexpr DWORD kHardwareSchedulingIsOn = 2;
  Machine machine{.version = windows_version(),
                  .processor = registry_text(kProcessorKey, L"ProcessorNameString")};
  machine.processor.erase(machine.processor.find_last_not_of(' ') + 1);
  // A GPU's driver registers its OpenCL library with its adapter, and other drivers in Khronos's key.
  for (const std::wstring& number : registry_names(kAdaptersKey, RegistryEntries::kSubkeys)) {
    const std::wstring key = std::wstring(kAdaptersKey) + L"\\" + number;
    const std::string name = registry_text(key, L"DriverDesc");
    if (name.empty()) continue;
    machine.adapters.push_back(
        {name, registry_text(key, L"DriverVersion"), registry_text(key, L"DriverDate")});
    const std::string driver = registry_text(key, L"OpenCLDriverName");
    if (!driver.empty()) machine.opencl_drivers.push_back(driver);
  }
  for (const std::wstring& library : registry_names(kVendorsKey, RegistryEntries::kValues)) {
    // Any other number turns the driver off.
    if (registry_number(kVendorsKey, library.c_str()) == 0)
      machine.opencl_drivers.push_back(platform::utf8(library));
  }
  if (const std::optional mode = registry_number(kGraphicsKey, L"HwSchMode"))
    machine.schedules_gpu_in_hardware = *mode == kHardwareSchedulingIsOn;
  return machine;
}

}  // namespace backstall::opencl::calibration

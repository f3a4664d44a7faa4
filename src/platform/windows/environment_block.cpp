#include "platform/windows/environment_block.hpp"

#include <windows.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "platform/windows/wide_text.hpp"

namespace backstall::platform {
namespace {

// The entries that hold each drive's current folder have names that begin with "=".
int order_of_entry(std::wstring_view entry, std::wstring_view name) {
  entry = entry.substr(0, entry.find(L'=', 1));
  return CompareStringOrdinal(entry.data(), static_cast<int>(entry.size()), name.data(),
                              static_cast<int>(name.size()), TRUE);
}

using OwnEnvironment = std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)>;

}  // namespace

EnvironmentBlock::EnvironmentBlock()
    : EnvironmentBlock(OwnEnvironment(GetEnvironmentStringsW(), FreeEnvironmentStringsW).get(), true) {}

EnvironmentBlock::EnvironmentBlock(const void* block, bool is_unicode) {
  if (block == nullptr) throw std::bad_alloc();
  if (is_unicode) {
    for (const auto* entry = static_cast<const wchar_t*>(block); *entry != 0;
         entry += entries_.back().size() + 1)
      entries_.emplace_back(entry);
    return;
  }
  for (const auto* entry = static_cast<const char*>(block); *entry != 0; entry += std::strlen(entry) + 1) {
    const auto size = static_cast<int>(std::strlen(entry));
    std::wstring& converted = entries_.emplace_back(size, L'\0');
    converted.resize(MultiByteToWideChar(CP_ACP, 0, entry, size, converted.data(), size));
  }
}

bool EnvironmentBlock::has(std::string_view name) const {
  return std::ranges::any_of(entries_, [key = wide(name)](const std::wstring& entry) {
    return order_of_entry(entry, key) == CSTR_EQUAL;
  });
}

void EnvironmentBlock::set(std::string_view name, std::string_view value) {
  const std::wstring key = wide(name);
  std::erase_if(entries_,
                [&](const std::wstring& entry) { return order_of_entry(entry, key) == CSTR_EQUAL; });
  // A block that was sorted, as Windows asks, stays so.
  const auto later = std::ranges::find_if(
      entries_, [&](const std::wstring& entry) { return order_of_entry(entry, key) == CSTR_GREATER_THAN; });
  entries_.insert(later, key + L"=" + wide(value));
}

std::wstring EnvironmentBlock::block() const {
  std::wstring block;
  for (const std::wstring& entry : entries_) block.append(entry).push_back(L'\0');
  return block + L'\0';
}

}  // namespace backstall::platform

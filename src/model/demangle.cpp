#include "model/demangle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <stdexcept>

#include "model/unresolved_run.hpp"

// The demangler behind abi::__cxa_demangle, which hands out its text piece by piece.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int __gcclibcxx_demangle_callback(const char* symbol, void (*add)(const char*, std::size_t, void*),
                                             void* text);

namespace backstall::model {
namespace {

constexpr std::size_t kMaxKernelName = 72;  // Without its tag.

// Empty if the symbol is invalid, or too long for the demangler. Substitutions let a short symbol stand for
// gigabytes, so the text has a limit.
std::string signature_of(const std::string& symbol) {
  std::string text;
  const auto add = [](const char* piece, std::size_t size, void* to) {
    constexpr std::size_t kMaxSignature = 64 << 10;
    if (static_cast<std::string*>(to)->append(piece, size).size() > kMaxSignature)
      throw std::length_error("signature");
  };
  try {
    return __gcclibcxx_demangle_callback(symbol.c_str(), add, &text) == 0 ? text : "";
  } catch (const std::length_error&) {
    return {};
  }
}

// The names at the start of a symbol, as in _ZN2at6native4fillI..., each of which follows its length.
std::string leading_names(std::string_view symbol) {
  std::string name;
  symbol.remove_prefix(symbol.starts_with("_ZN") ? 3 : 2);
  while (true) {
    std::size_t length = 0;
    for (; !symbol.empty() && symbol[0] >= '0' && symbol[0] <= '9' && length < symbol.size();
         symbol.remove_prefix(1))
      length = 10 * length + static_cast<std::size_t>(symbol[0] - '0');
    if (length == 0 || length > symbol.size()) return name;
    if (!symbol.starts_with("_GLOBAL__N")) name.append(name.empty() ? "" : "::").append(symbol, 0, length);
    symbol.remove_prefix(length);
  }
}

void replace_each(std::string& text, std::string_view part, std::string_view by) {
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at))
    text.replace(at, part.size(), by);
}

std::string without_types(std::string signature) {
  replace_each(signature, "(anonymous namespace)::", "");
  // Numba puts its version and its compiler's options into ABI tags, which are longer than any name.
  for (std::size_t tag = 0; (tag = signature.find("[abi:", tag)) != std::string::npos;)
    signature.erase(tag, std::min(signature.find(']', tag), signature.size() - 1) + 1 - tag);
  replace_each(signature, "> >", ">>");
  replace_each(signature, "> >", ">>");
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < signature.size(); ++at) {
    const char letter = signature[at];
    if (depth == 0 && letter == '(') return signature.substr(start, at - start);
    if (depth == 0 && letter == ' ') start = at + 1;
    depth += (letter == '<' ? 1 : 0) - (letter == '>' && depth > 0 ? 1 : 0);
  }
  return signature.substr(start);
}

bool is_in_identifier(char letter) {
  return letter == '_' || (letter >= '0' && letter <= '9') ||
         ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

// Leaves out namespaces, casts and parameters. A lambda goes by the function that it is in.
std::string without_scopes(std::string_view name) {
  std::string bare;
  int depth = 0;
  for (const char letter : name) {
    depth += letter == '(' || letter == '{' ? 1 : 0;
    if (depth == 0) bare += letter;
    depth -= (letter == ')' || letter == '}') && depth > 0 ? 1 : 0;
  }
  replace_each(bare, "::operator const", "");
  replace_each(bare, "::operator::", "::");
  std::string kept;
  for (std::size_t at = 0; at < bare.size(); ++at) {
    if (bare.compare(at, 2, "::") != 0) {
      kept += bare[at];
      continue;
    }
    ++at;
    if (at + 1 == bare.size() || !is_in_identifier(bare[at + 1])) continue;
    if (kept.ends_with('>')) kept += "::";
    while (!kept.empty() && is_in_identifier(kept.back())) kept.pop_back();
  }
  return kept;
}

// Leaves out the template arguments that say least: values, and types that it has named before.
std::string without_values(std::string_view name) {
  std::string kept;
  std::set<std::string_view> seen{"true", "false"};
  while (!name.empty()) {
    const std::string_view word = name.substr(0, name.find_first_of("<>,"));
    const std::string_view end = name.substr(word.size(), 1);
    name.remove_prefix(word.size() + end.size());
    if (name.starts_with(' ')) name.remove_prefix(1);
    const bool is_value = !word.empty() && (word[0] == '-' || (word[0] >= '0' && word[0] <= '9'));
    const bool is_dropped = !word.empty() && end != "<" && (is_value || !seen.insert(word).second);
    if (!is_dropped) kept += word;
    if (end == ",") {
      if (!is_dropped && !kept.ends_with('<') && !kept.ends_with(", ")) kept += ", ";
      continue;
    }
    if (end == ">" && kept.ends_with(", ")) kept.resize(kept.size() - 2);
    if (end == ">" && kept.ends_with('<')) {
      kept.pop_back();
    } else {
      kept += end;
    }
  }
  return kept;
}

std::string cut_to_fit(std::string name) {
  if (name.size() <= kMaxKernelName) return name;
  std::size_t size = kMaxKernelName - 3;
  // A character may take several bytes.
  while (size > 0 && (name[size] & 0xc0) == 0x80) --size;
  return name.erase(size).append("...");
}

}  // namespace

std::string tag_of(std::string_view text) {
  // FNV-1a, as std::hash may differ between builds.
  std::uint32_t hash = 2166136261U;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
  return fmt::format(" #{:06x}", hash >> 8);
}

DemangledName demangle(const std::string& symbol) {
  // SYCL names a kernel after a type, with _ZTS, and its tools show it in that form.
  if (!symbol.starts_with("_Z") || symbol.starts_with("_ZT")) return {symbol, {}};
  std::string signature = signature_of(symbol);
  if (signature.empty()) {
    const std::string name = leading_names(symbol);
    return name.empty() ? DemangledName{symbol, {}}
                        : DemangledName{cut_to_fit(name) + tag_of(symbol), symbol};
  }
  std::string name = without_types(signature);
  if (name.size() > kMaxKernelName) {
    name = without_scopes(name);
    name = cut_to_fit(name.size() > kMaxKernelName ? without_values(name) : name) + tag_of(signature);
  }
  return {std::move(name), std::move(signature)};
}

void demangle_kernel_names(Run& run) {
  std::vector<DemangledName> demangled;
  std::map<std::string, int> kernels_named;
  for (const std::string& symbol : run.kernel_names)
    ++kernels_named[demangled.emplace_back(demangle(symbol)).name];
  for (std::size_t index = 0; index < demangled.size(); ++index) {
    auto& [name, signature] = demangled[index];
    // Overloads have one name, as have the static functions of different files.
    if (!signature.empty() && kernels_named[name] > 1) name += tag_of(run.kernel_names[index]);
    run.kernel_names[index] = std::move(name);
    run.kernel_signatures.push_back(std::move(signature));
  }
}

}  // namespace backstall::model

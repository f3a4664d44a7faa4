// Makes std::filesystem::path read a narrow string as UTF-8, which is also what path::string() gives.
//
// GCC 12's library reads it by the C locale, with std::codecvt<wchar_t, char>, and msvcrt.dll has no locale
// for UTF-8. So the linker sends that facet's conversion here; see CMakeLists.txt.

#include <windows.h>

#include <cwchar>
#include <locale>

// NOLINTNEXTLINE(readability-identifier-naming): this is the linker's name for a wrapper of codecvt::do_in.
extern "C" std::codecvt_base::result __wrap__ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_(
    const void* /*facet*/, std::mbstate_t& /*state*/, const char* from, const char* from_end,
    const char*& from_next, wchar_t* to, wchar_t* to_end, wchar_t*& to_next) {
  from_next = from;
  to_next = to;
  if (from == from_end) return std::codecvt_base::ok;
  // With this much room, the result always fits.
  if (to_end - to < from_end - from) return std::codecvt_base::partial;
  const auto size = static_cast<int>(from_end - from);
  to_next += MultiByteToWideChar(CP_UTF8, 0, from, size, to, size);
  from_next = from_end;
  return std::codecvt_base::ok;
}

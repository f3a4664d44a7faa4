// The same as static_child.cpp, for 32-bit x86. It uses no library, because few systems have 32-bit ones.

namespace {

void system_call(int number, long first, const void* second = nullptr, long third = 0) {
  asm volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
}

}  // namespace

extern "C" void _start() {  // NOLINT(readability-identifier-naming): the linker's name.
  constexpr int kExit = 1;
  constexpr int kWrite = 4;
  constexpr int kPoll = 168;
  system_call(kPoll, 0, nullptr, 500);
  system_call(kWrite, 1, "child ran\n", 10);
  system_call(kExit, 5);
}

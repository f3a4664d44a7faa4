// A statically linked program, which Backstall cannot be injected into. It runs for as long as a small GPU
// program would, or ends at once if it has an argument.

#include <unistd.h>

#include <cstdio>

int main(int count, char** /*arguments*/) {
  if (count == 1) usleep(500'000);
  std::puts("child ran");
  return 5;
}

// The standard streams, and the other open files that this process inherited.

#pragma once

#include <filesystem>
#include <string_view>
#include <system_error>

namespace backstall::platform {

enum class StandardStream { kInput, kOutput, kError };

bool is_terminal(StandardStream stream);
// Whether the stream is a terminal that acts on the sequences for colours and the cursor, as far as the
// system tells. Some do so only in a mode that is set for each write, and then restored.
bool obeys_escape_sequences(StandardStream stream);
// From now on no such mode is set, as the program shares the terminal and would notice.
void leave_terminal_to_program();
// In columns; 0 if the stream is no terminal.
int terminal_width(StandardStream stream);

// These write and flush all of `bytes`: as UTF-8 text to a terminal, and unchanged to anything else.
std::error_code write_to_standard_output(std::string_view bytes);
void write_to_standard_error(std::string_view bytes);

// The file that reads as empty and discards what is written.
std::filesystem::path null_device();

// Keeps files that this process opens later from taking the place of a standard stream that is closed. A
// program that it starts still finds that stream closed.
void reserve_standard_streams();

// The reader of a pipe sees its end only once all writers have closed it, so a launcher must not keep the
// files that it has passed on to the program. This closes all inherited files except standard error and
// those that lead to `still_needed`. The other standard streams then lead to the null device.
void close_inherited_files(const std::filesystem::path& still_needed);

}  // namespace backstall::platform

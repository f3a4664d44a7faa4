// The ways in which entry.exe starts a child.

#pragma once

#include <string>

// Starts `command`, waits for it, prints its whole exit code and returns that.
int start_child(const std::wstring& way, std::wstring command);

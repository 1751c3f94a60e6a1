#define NOMINMAX 1
#include <windows.h>
// These need windows.h first.
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "cli/process.h"

namespace numcast::cli {
namespace {

std::atomic<bool> was_signalled = false;
DWORD main_thread = 0;
UINT old_code_page = 0;

// Windows calls this on a thread of its own.
BOOL WINAPI Remember(DWORD event) {
  was_signalled = true;
  // Ends a wait for a pipe, also one that begins just after this. If the console is closing, the
  // process ends as soon as this returns, so it waits for the conversion to clear up.
  const HANDLE thread = OpenThread(THREAD_TERMINATE, FALSE, main_thread);
  for (int second = 0; second < (event == CTRL_CLOSE_EVENT ? 5 : 2); ++second) {
    CancelSynchronousIo(thread);
    Sleep(1000);
  }
  CloseHandle(thread);
  return TRUE;
}

void RestoreCodePage() { SetConsoleOutputCP(old_code_page); }

}  // namespace

void PrepareStandardStreams() {
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  // The console outlives us.
  old_code_page = GetConsoleOutputCP();
  if (old_code_page != 0 && SetConsoleOutputCP(CP_UTF8)) std::atexit(RestoreCodePage);
}

std::vector<std::string> ArgumentsOf(int, char**) {
  int count = 0;
  wchar_t** const words = CommandLineToArgvW(GetCommandLineW(), &count);
  if (words == nullptr) throw std::bad_alloc();
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) {
    const int size = WideCharToMultiByte(CP_UTF8, 0, words[i], -1, nullptr, 0, nullptr, nullptr);
    std::string& text = arguments.emplace_back(static_cast<std::size_t>(size), '\0');
    WideCharToMultiByte(CP_UTF8, 0, words[i], -1, text.data(), size, nullptr, nullptr);
    text.pop_back();
  }
  LocalFree(words);
  return arguments;
}

void PrepareToConvert() {
  main_thread = GetCurrentThreadId();
  SetConsoleCtrlHandler(Remember, TRUE);
}

bool WasSignalled() { return was_signalled; }

void DieOfSignal() {
  if (old_code_page != 0) RestoreCodePage();
  std::_Exit(static_cast<int>(STATUS_CONTROL_C_EXIT));
}

bool IsStandardOutput(const std::string& path) { return path == "-"; }

// The progress bar needs a console that follows escape sequences.
bool ErrorsGoToTerminal() {
  const HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(errors, &mode) &&
         SetConsoleMode(errors, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

}  // namespace numcast::cli

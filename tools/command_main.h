#ifndef THAW_TOOLS_COMMAND_MAIN_H_
#define THAW_TOOLS_COMMAND_MAIN_H_

// The whole `thaw` command. Returns its exit status.
extern "C" [[gnu::visibility("default")]] int ThawCommandMain(int argc, const char* const* argv);

#endif  // THAW_TOOLS_COMMAND_MAIN_H_

// The `thaw` command of an installed package, which so needs no second copy of the kernels.
#include "python_stub/bindings.h"
#include "tools/command_main.h"

namespace thaw::impl {

void BindCommand(nb::module_& module) {
  module.def("run_command", [](const nb::list& arguments) {
    std::vector<std::string> words = {"thaw"};
    for (const nb::handle argument : arguments) words.push_back(PathOf(argument, "an argument"));
    std::vector<const char*> argv;
    argv.reserve(words.size() + 1);
    for (const std::string& word : words) argv.push_back(word.c_str());
    argv.push_back(nullptr);
    const nb::gil_scoped_release released;
    return ThawCommandMain(static_cast<int>(words.size()), argv.data());
  });
}

}  // namespace thaw::impl

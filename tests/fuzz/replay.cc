// Takes libFuzzer's place in builds without it: gives a target each file that the command names,
// and each file in a folder that it names.
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace {

bool Replay(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::fprintf(stderr, "%s %s\n", file ? "Replaying" : "Cannot read", path.c_str());
  if (!file) return false;
  const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
  LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  bool read_all = true;
  for (int i = 1; i < argc; ++i) {
    if (argv[i][0] == '-') continue;  // One of libFuzzer's flags.
    if (!std::filesystem::is_directory(argv[i])) {
      read_all &= Replay(argv[i]);
      continue;
    }
    for (const auto& entry : std::filesystem::directory_iterator(argv[i])) {
      read_all &= Replay(entry.path());
    }
  }
  return read_all ? 0 : 1;
}

// Takes libFuzzer's place in builds without it: gives a target each file that the command names,
// each file in a folder that it names, and then as many random inputs as -runs=N asks for.
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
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

void TryRandomInputs(unsigned runs, unsigned seed, unsigned longest) {
  std::mt19937 random(seed);
  for (unsigned run = 0; run < runs; ++run) {
    std::vector<uint8_t> bytes(random() % (longest + 1));
    for (uint8_t& byte : bytes) byte = random();
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
}

}  // namespace

int main(int argc, char** argv) {
  bool read_all = true;
  unsigned runs = 0;
  unsigned seed = 1;
  unsigned longest = 64;
  for (int i = 1; i < argc; ++i) {
    if (argv[i][0] == '-') {  // One of libFuzzer's flags.
      std::sscanf(argv[i], "-runs=%u", &runs);
      std::sscanf(argv[i], "-seed=%u", &seed);
      std::sscanf(argv[i], "-max_len=%u", &longest);
      continue;
    }
    if (!std::filesystem::is_directory(argv[i])) {
      read_all &= Replay(argv[i]);
      continue;
    }
    for (const auto& entry : std::filesystem::directory_iterator(argv[i])) {
      read_all &= Replay(entry.path());
    }
  }
  TryRandomInputs(runs, seed, longest);
  return read_all ? 0 : 1;
}

// What a C++ program is told about a file that is not what it asked for.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "thaw/thaw.h"

namespace thaw {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using namespace std::string_literals;

class WrongFileTest : public ::testing::Test {
 protected:
  WrongFileTest() {
    std::string folder = ::testing::TempDir() + "thaw-XXXXXX";
    model = mkdtemp(folder.data());
    fs::copy(FORMATS_FOLDER "/tf2", model, fs::copy_options::recursive);
  }
  ~WrongFileTest() override { fs::remove_all(model); }

  void ExpectRefusal(const fs::path& path, const std::string& words) const {
    EXPECT_THAT([&] { Session(Graph::Load(path)); }, ThrowsMessage<Error>(HasSubstr(words)));
  }

  fs::path model;
};

TEST_F(WrongFileTest, NamesAnotherKindOfFile) {
  const std::pair<std::string, std::string> files[] = {
      {"", "empty"},
      {"\x0a\x20\x0a\x01x", "truncated"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"<!DOCTYPE html>", "web page"},
      {"\x1f\x8b\x08", "gzip archive"},
      {"PK\3\4", ".keras"},
      {"\x89HDF\r\n\x1a\n", "HDF5"},
      {"\x1c\0\0\0TFL3"s, "TensorFlow Lite"},
      {"\x08\x08\x12\x07pytorch", "ONNX"}};
  for (const auto& file : files) {
    std::ofstream(model / "saved_model.pb") << file.first;
    ExpectRefusal(model, file.second);
    EXPECT_THAT([&] { Graph::FromBytes(file.first); },
                ThrowsMessage<Error>(HasSubstr(file.second)));
  }
}

TEST_F(WrongFileTest, NamesWhatIsWrongWithTheWeights) {
  ExpectRefusal(model / "variables/variables", "only weights");
  std::fstream(model / "variables/variables.data-00000-of-00001").put('\1');
  ExpectRefusal(model, "VARIABLE_VALUE' in the checkpoint: the data is damaged");
  fs::remove_all(model / "variables");
  ExpectRefusal(model, "lacks its weights");
}

TEST(ErrorTest, HasNoControlCharacters) {
  Session session(Graph::FromBytes(R"(node { name: "y" op: "NoOp" input: "^\033[2J" })"));
  EXPECT_THAT([&] { session.Run({}, {}, {"y"}); }, ThrowsMessage<Error>(HasSubstr("\\x1b[2J")));
}

}  // namespace
}  // namespace thaw

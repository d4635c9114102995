// What Python and the command line cannot reach: files in memory.
#include <gtest/gtest.h>
#include <snappy.h>

#include "core/io/checkpoint.h"
#include "core/io/crc32c.h"
#include "core/io/file.h"
#include "core/io/file_kind.h"
#include "core/io/npy.h"
#include "core/io/sorted_table.h"

namespace thaw::impl {
namespace {

std::vector<std::string> Fixtures(std::initializer_list<std::string_view> names) {
  std::vector<std::string> files;
  for (const std::string_view name : names) {
    files.emplace_back(FileBytes::Open(Cat(FORMATS_FOLDER, "/", name)).value().view());
  }
  return files;
}

TEST(Crc32c, MatchesThePublishedValues) {
  EXPECT_EQ(Crc32c("123456789"), 0xe3069283);
  EXPECT_EQ(Crc32c(std::string(32, '\xff')), 0x62a8ab43);
  EXPECT_EQ(Crc32c(std::string(29, '\xff'), Crc32c("\xff\xff\xff")), 0x62a8ab43);
}

// Old versions of TensorFlow compressed their tables.
TEST(SortedTable, ReadsSnappyBlocks) {
  std::string file;
  // Appends a block of one record, and returns its handle. All sizes fit in one byte.
  const auto add_block = [&](const std::string& key, const std::string& value) {
    const std::string plain =
        Cat('\0', static_cast<char>(key.size()), static_cast<char>(value.size()), key, value,
            std::string(4, '\0'));
    std::string block;
    snappy::Compress(plain.data(), plain.size(), &block);
    std::string handle = {static_cast<char>(file.size()), static_cast<char>(block.size())};
    block += '\1';
    const auto checksum = std::bit_cast<std::array<char, 4>>(MaskCrc(Crc32c(block)));
    file.append(block).append(checksum.data(), checksum.size());
    return handle;
  };
  const std::string value(100, 'v');
  const std::string index = add_block("last", add_block("key", value));
  file += Cat('\0', '\0', index, std::string(36, '\0'), kTableMagic);
  EXPECT_EQ(SortedTable::Open(FileBytes::FromMemory(file)).value().Find("key").value(), value);
}

TEST(Checkpoint, ReadsBothVersionsFromMemory) {
  for (const auto& files : {Fixtures({"v1/model-00000-of-00002", "v1/model-00001-of-00002"}),
                            Fixtures({"v2/model.index", "v2/model.data-00000-of-00002",
                                      "v2/model.data-00001-of-00002"})}) {
    const Tensor rows = Checkpoint::FromMemory(files).value().Read("rows").value();
    ASSERT_EQ(ToString(rows), "float32[150,2]");
    EXPECT_EQ(rows.data<float>()[299], 299);
  }
}

TEST(Checkpoint, RefusesAnIndexWithoutItsShards) {
  EXPECT_EQ(Checkpoint::FromMemory(Fixtures({"v2/model.index"})).status().code(),
            StatusCode::kInvalidArgument);
}

TEST(Npz, RoundTripsInMemory) {
  const NamedTensors tensors = {{"scope/x:0", Tensor::Vector<int64_t>({1, -2})},
                                {"text", Tensor::Vector<std::string>({"", "abc"})}};
  const NamedTensors read = ParseNpz(SerializeNpz(tensors).value()).value();
  ASSERT_EQ(read.size(), 2);
  EXPECT_EQ(read[0].first, "scope/x:0");
  EXPECT_EQ(Cat(read[0].second.values<int64_t>()), "[1,-2]");
  EXPECT_EQ(Cat(read[1].second.values<std::string>()), "[,abc]");
  EXPECT_TRUE(ParseNpz(SerializeNpz({}).value()).value().empty());
}

TEST(Npy, RefusesEveryTruncation) {
  const std::string bytes = SerializeNpy(Tensor::Vector<float>({1, 2})).value();
  ASSERT_TRUE(ParseNpy(bytes).ok());
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(ParseNpy(bytes.substr(0, size)).ok()) << size;
  }
}

}  // namespace
}  // namespace thaw::impl

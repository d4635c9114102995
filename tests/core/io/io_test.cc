// What Python and the command line cannot reach: files in memory.
#include <gtest/gtest.h>
#include <snappy.h>

#include "core/io/byte_writer.h"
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

// A record of a block, whose key starts with `shared` bytes of the one before.
std::string Record(size_t shared, std::string_view added, std::string_view value) {
  std::string record;
  for (const size_t number : {shared, added.size(), value.size()}) AppendVarint(record, number);
  return Cat(record, added, value);
}

// A table of one block of `records`, which its index lists under each letter of `keys`. Old
// versions of TensorFlow compressed their tables like this.
SortedTable SnappyTable(const std::string& records, std::string_view keys = "z") {
  std::string file;
  const auto add_block = [&](std::string plain) {
    AppendFixed32(plain, 0);
    std::string block;
    snappy::Compress(plain.data(), plain.size(), &block);
    std::string handle;
    for (const size_t number : {file.size(), block.size()}) AppendVarint(handle, number);
    block += '\1';
    AppendFixed32(file.append(block), MaskCrc(Crc32c(block)));
    return handle;
  };
  const std::string handle = add_block(records);
  std::string index;
  for (const char& key : keys) index += Record(0, {&key, 1}, handle);
  std::string footer = Cat('\0', '\0', add_block(index));
  footer.resize(40);
  return SortedTable::Open(FileBytes::FromMemory(Cat(file, footer, kTableMagic))).value();
}

TEST(SortedTable, ReadsSnappyBlocksUpToTheLimit) {
  const std::string value(2000, 'v');
  const SortedTable table = SnappyTable(Record(0, "key", value));
  EXPECT_EQ(table.Find("key").value(), value);
  setenv("THAW_MAX_DECOMPRESSED_SIZE", "1000", /*replace=*/1);
  EXPECT_EQ(table.Find("key").status().code(), StatusCode::kResourceExhausted);
  unsetenv("THAW_MAX_DECOMPRESSED_SIZE");
}

TEST(SortedTable, RefusesWhatWouldGrowWithTheSquareOfItsSize) {
  std::string records = Record(0, std::string(1000, 'k'), "");
  for (int i = 0; i < 15; ++i) records += Record(1000 + i, "k", "");
  EXPECT_EQ(SnappyTable(records).ReadAll().value().size(), 16);
  EXPECT_EQ(SnappyTable(records, "yz").ReadAll().status().code(), StatusCode::kDataLoss);
  for (int i = 15; i < 1000; ++i) records += Record(1000 + i, "k", "");
  EXPECT_EQ(SnappyTable(records).ReadAll().status().code(), StatusCode::kDataLoss);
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

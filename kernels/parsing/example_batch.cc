#include "kernels/parsing/example_batch.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "core/io/arena.h"
#include "proto/example.pb.h"

namespace thaw::impl {
namespace {

// For each name, the records that have it, in order.
template <typename Value>
class RecordsByKey {
 public:
  using Occurrences = std::vector<std::pair<int64_t, const Value*>>;

  template <typename Entries>
  void Add(int64_t record, const Entries& entries) {
    for (const auto& entry : entries) {
      Occurrences& found = by_key_[entry.key()];
      // As in a map, the last of equal keys counts.
      if (!found.empty() && found.back().first == record) found.pop_back();
      found.emplace_back(record, &entry.value());
    }
  }

  const Occurrences& Find(std::string_view key) const {
    const auto found = by_key_.find(key);
    return found != by_key_.end() ? found->second : none_;
  }

 private:
  std::unordered_map<std::string_view, Occurrences> by_key_;
  Occurrences none_;
};

FeatureCell CellOf(const proto::Feature& feature, int64_t place) {
  const auto cell = [&](DType dtype, const auto& list) {
    return FeatureCell{dtype, list.value_size(), list.value().data(), place};
  };
  if (feature.has_float_list()) return cell(DType::kFloat, feature.float_list());
  if (feature.has_int64_list()) return cell(DType::kInt64, feature.int64_list());
  if (feature.has_bytes_list()) return cell(DType::kString, feature.bytes_list());
  return {.place = place};
}

template <typename Message>
StatusOr<const Message*> ParseRecord(const Tensor& serialized, int64_t record,
                                     google::protobuf::Arena& arena) {
  auto* message = google::protobuf::Arena::CreateMessage<Message>(&arena);
  const std::string& bytes = serialized.data<std::string>()[record];
  const bool is_sequence = std::is_same_v<Message, proto::SequenceExample>;
  THAW_REQUIRE(message->ParseFromString(bytes), "record ", record, " (",
               Count(std::ssize(bytes), "byte"), ") is not a serialized tf.train.",
               is_sequence ? "SequenceExample" : "Example");
  return message;
}

}  // namespace

void FeatureCell::CopyTo(Tensor& to, int64_t offset) const {
  if (dtype == DType::kString) {
    const auto* const* texts = static_cast<const std::string* const*>(values);
    for (int64_t i = 0; i < size; ++i) to.data<std::string>()[offset + i] = *texts[i];
  } else if (size > 0) {
    std::memcpy(to.data<char>() + offset * SizeOf(dtype), values, size * SizeOf(dtype));
  }
}

struct ExampleBatch::Records {
  google::protobuf::Arena arena{GuardedArenaOptions()};
  Shape shape;
  RecordsByKey<proto::Feature> features;
  RecordsByKey<proto::FeatureList> lists;
};

ExampleBatch::ExampleBatch() : records_(std::make_unique<Records>()) {}

ExampleBatch::~ExampleBatch() = default;

Status ExampleBatch::Parse(const Tensor& serialized, Kind kind) {
  THAW_REQUIRE(serialized.rank() <= 1, "serialized must be a scalar or a vector, but has shape ",
               serialized.shape());
  records_->shape = serialized.shape();
  for (int64_t record = 0; record < serialized.size(); ++record) {
    if (kind == Kind::kExamples) {
      THAW_ASSIGN_OR_RETURN(const auto* example,
                            ParseRecord<proto::Example>(serialized, record, records_->arena));
      records_->features.Add(record, example->features().feature());
    } else {
      THAW_ASSIGN_OR_RETURN(const auto* sequence, ParseRecord<proto::SequenceExample>(
                                                      serialized, record, records_->arena));
      records_->features.Add(record, sequence->context().feature());
      records_->lists.Add(record, sequence->feature_lists().feature_list());
    }
  }
  return OkStatus();
}

FeatureColumn ExampleBatch::Features(std::string_view key) const {
  FeatureColumn column{.key = key, .grid = records_->shape};
  column.cells.resize(column.grid.num_elements());
  for (int64_t record = 0; record < std::ssize(column.cells); ++record) {
    column.cells[record].place = record;
  }
  for (const auto& [record, feature] : records_->features.Find(key)) {
    column.cells[record] = CellOf(*feature, record);
  }
  return column;
}

FeatureColumn ExampleBatch::FeatureLists(std::string_view key) const {
  const auto& lists = records_->lists.Find(key);
  FeatureColumn column{.key = key, .grid = records_->shape};
  column.steps.resize(column.grid.num_elements());
  column.is_missing_somewhere = lists.size() < column.steps.size();
  int64_t longest = 0;
  for (const auto& [record, list] : lists) {
    column.steps[record] = list->feature_size();
    longest = std::max(longest, column.steps[record]);
  }
  column.grid.push_back(longest);
  for (const auto& [record, list] : lists) {
    int64_t place = record * longest;
    for (const proto::Feature& step : list->feature())
      column.cells.push_back(CellOf(step, place++));
  }
  return column;
}

}  // namespace thaw::impl

// Example and SequenceExample records, read as each kind of feature. An input is a batch of two:
// its first byte is the size of the first.
#include <algorithm>

#include "kernels/parsing/ops.h"
#include "tests/fuzz/parsers/op_runner.h"

namespace thaw::impl {
namespace {

// The features of the seeds, by key.
const std::pair<std::string, DType> kFeatures[] = {
    {"f", DType::kFloat}, {"i", DType::kInt64}, {"s", DType::kString}};

struct ParserCall {
  OpCall call;
  std::vector<Tensor> other_inputs;
};

Attr OneType(DType dtype) { return Attr::ListOf(std::vector{dtype}); }
Attr OneShape(const PartialShape& shape) { return Attr::ListOf(std::vector{shape}); }

ParserCall ExampleCall(const OpRunner& runner, const Tensor& key, DType dtype, bool is_padded) {
  const PartialShape shape = is_padded ? PartialShape{kUnknown, 2} : PartialShape{2};
  return {runner.Bind("ParseExampleV2", {{"num_sparse", Attr::Int(1)},
                                         {"sparse_types", OneType(dtype)},
                                         {"Tdense", OneType(dtype)},
                                         {"dense_shapes", OneShape(shape)},
                                         {"ragged_value_types", OneType(dtype)},
                                         {"ragged_split_types", OneType(DType::kInt32)}}),
          {Tensor(DType::kString, {0}), key, key, key, Tensor::Zeros(dtype, {is_padded ? 1 : 2})}};
}

ParserCall SequenceCall(const OpRunner& runner, const Tensor& key, DType dtype) {
  const Tensor none(DType::kString, {0});
  return {runner.Bind("ParseSequenceExampleV2",
                      {{"Ncontext_sparse", Attr::Int(1)},
                       {"context_sparse_types", OneType(dtype)},
                       {"Nfeature_list_sparse", Attr::Int(1)},
                       {"feature_list_sparse_types", OneType(dtype)},
                       {"Nfeature_list_dense", Attr::Int(1)},
                       {"feature_list_dense_types", OneType(dtype)},
                       {"feature_list_dense_shapes", OneShape({2})},
                       {"feature_list_ragged_value_types", OneType(dtype)},
                       {"feature_list_ragged_split_types", OneType(DType::kInt64)}}),
          {none, key, none, none, key, key, key, Tensor::Vector<bool>({true})}};
}

StatusOr<std::vector<Tensor>> RunParser(OpRunner& runner, const ParserCall& parser,
                                        const Tensor& batch) {
  std::vector<Tensor> inputs = parser.other_inputs;
  inputs.insert(inputs.begin(), batch);
  return runner.Run(parser.call, std::move(inputs));
}

std::vector<ParserCall> AllCalls(OpRunner& runner) {
  std::vector<ParserCall> calls;
  for (const auto& [name, dtype] : kFeatures) {
    const Tensor key = Tensor::Vector<std::string>({name});
    calls.push_back(ExampleCall(runner, key, dtype, /*is_padded=*/false));
    calls.push_back(ExampleCall(runner, key, dtype, /*is_padded=*/true));
    calls.push_back(SequenceCall(runner, key, dtype));
  }
  // Otherwise the op would refuse its own arguments, and never see a record.
  for (const ParserCall& call : calls) {
    const Status status = RunParser(runner, call, Tensor(DType::kString, {1})).status();
    Demand(status.ok(), MessageOf(status));
  }
  return calls;
}

}  // namespace

void FuzzParser(std::string_view bytes) {
  static OpRunner runner(RegisterParsingOps);
  static const std::vector<ParserCall> calls = AllCalls(runner);
  if (bytes.empty()) return;
  const size_t cut = std::min<size_t>(static_cast<uint8_t>(bytes[0]), bytes.size() - 1);
  const Tensor batch = Tensor::Vector<std::string>(
      {std::string(bytes.substr(1, cut)), std::string(bytes.substr(1 + cut))});
  for (const ParserCall& call : calls) RunParser(runner, call, batch).IgnoreError();
}

}  // namespace thaw::impl

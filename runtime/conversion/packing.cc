#include "runtime/conversion/packing.h"

#include "runtime/conversion/matrices.h"

namespace thaw::impl {
namespace {

using PartList = std::vector<Packing::Part>;
using GateList = std::vector<GateWeights>;
using StoredParts = std::span<const Tensor>;

// The canonical form.

GateList SplitGates(int64_t count, const Tensor& input, const Tensor& recurrent, const Tensor& bias,
                    const Tensor& recurrent_bias = {}) {
  GateList gates(count);
  const auto spread = [&](const Tensor& all, Tensor GateWeights::*member) {
    if (!all.has_value()) return;
    std::vector<Tensor> blocks = SplitColumns(all, count);
    for (int64_t gate = 0; gate < count; ++gate) gates[gate].*member = std::move(blocks[gate]);
  };
  spread(input, &GateWeights::input);
  spread(recurrent, &GateWeights::recurrent);
  spread(bias, &GateWeights::bias);
  spread(recurrent_bias, &GateWeights::recurrent_bias);
  return gates;
}

Tensor JoinGates(const GateList& gates, Tensor GateWeights::*member) {
  std::vector<Tensor> blocks;
  blocks.reserve(gates.size());
  for (const GateWeights& gate : gates) blocks.push_back(gate.*member);
  return JoinColumns(blocks);
}

Tensor OneBias(const GateList& gates) {
  Tensor bias = JoinGates(gates, &GateWeights::bias);
  if (!gates[0].recurrent_bias.has_value()) return bias;
  return SumOfVectors(bias, JoinGates(gates, &GateWeights::recurrent_bias));
}

// Where there was one bias, each gets half of it, as in TensorFlow.
GateList WithTwoBiases(GateList gates) {
  for (GateWeights& gate : gates) {
    if (gate.recurrent_bias.has_value()) continue;
    gate.bias = gate.recurrent_bias = ScaledAndShifted(gate.bias, 0.5, 0);
  }
  return gates;
}

// TF1's cells: one kernel for several gates, with the rows for the input first.

GateList ReadJoined(const CellSize& size, const Tensor& kernel, const Tensor& bias) {
  return SplitGates(bias.size() / size.units, RowRange(kernel, 0, size.inputs),
                    RowRange(kernel, size.inputs, size.hidden()), bias);
}

std::vector<Tensor> WriteJoined(const GateList& gates) {
  return {
      JoinRows(JoinGates(gates, &GateWeights::input), JoinGates(gates, &GateWeights::recurrent)),
      OneBias(gates)};
}

PartList JoinedParts(const CellSize& size, int64_t gates, const char* kernel, const char* bias) {
  return {{kernel, {size.inputs + size.hidden(), gates * size.units}},
          {bias, {gates * size.units}}};
}

template <typename T>
std::vector<T> Chain(std::vector<T> front, const std::vector<T>& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

PartList JoinedLstmParts(const CellSize& size) {
  PartList parts = JoinedParts(size, 4, "kernel", "bias");
  if (size.projection > 0) parts.push_back({"projection/kernel", {size.units, size.projection}});
  for (const char* name : {"w_i_diag", "w_f_diag", "w_o_diag"}) {
    if (size.has_peepholes) parts.push_back({name, {size.units}});
  }
  return parts;
}

CellWeights ReadJoinedLstm(const CellStorage& storage, StoredParts parts) {
  return {ReadJoined(storage.size, parts[0], parts[1]), {parts.begin() + 2, parts.end()}};
}

void WriteJoinedLstm(const CellStorage& /*storage*/, const CellWeights& weights,
                     std::vector<Tensor>& parts) {
  parts = Chain(WriteJoined(weights.gates), weights.extras);
}

PartList JoinedGruParts(const CellSize& size) {
  return Chain(JoinedParts(size, 2, "gates/kernel", "gates/bias"),
               JoinedParts(size, 1, "candidate/kernel", "candidate/bias"));
}

PartList BlockGruParts(const CellSize& size) {
  return Chain(JoinedParts(size, 2, "w_ru", "b_ru"), JoinedParts(size, 1, "w_c", "b_c"));
}

CellWeights ReadJoinedGru(const CellStorage& storage, StoredParts parts) {
  return {Chain(ReadJoined(storage.size, parts[0], parts[1]),
                ReadJoined(storage.size, parts[2], parts[3]))};
}

void WriteJoinedGru(const CellStorage& /*storage*/, const CellWeights& weights,
                    std::vector<Tensor>& parts) {
  const GateList& gates = weights.gates;
  parts = Chain(WriteJoined({gates[0], gates[1]}), WriteJoined({gates[2]}));
}

// The reset gate stands between the candidate's two biases, so they cannot be summed.
PartList CanonicalGruParts(const CellSize& size) {
  return Chain(JoinedParts(size, 2, "gates/kernel", "gates/bias"),
               {{"candidate/input_projection/kernel", {size.inputs, size.units}},
                {"candidate/hidden_projection/kernel", {size.units, size.units}},
                {"candidate/input_projection/bias", {size.units}},
                {"candidate/hidden_projection/bias", {size.units}}});
}

CellWeights ReadCanonicalGru(const CellStorage& storage, StoredParts parts) {
  return {Chain(ReadJoined(storage.size, parts[0], parts[1]),
                {{parts[2], parts[3], parts[4], parts[5]}})};
}

void WriteCanonicalGru(const CellStorage& /*storage*/, const CellWeights& weights,
                       std::vector<Tensor>& parts) {
  const GateWeights& last = weights.gates[2];
  parts = Chain(WriteJoined({weights.gates[0], weights.gates[1]}),
                {last.input, last.recurrent, last.bias, last.recurrent_bias});
}

// Keras and RETURNN: a matrix for the input, one for the state, and one or two biases.

enum class BiasForm { kOne, kTwoRows, kTwoInOneRow };

template <int64_t kGates, BiasForm kForm>
PartList KerasParts(const CellSize& size) {
  const int64_t width = kGates * size.units;
  const Shape bias = kForm == BiasForm::kTwoRows
                         ? Shape{2, width}
                         : Shape{kForm == BiasForm::kOne ? width : 2 * width};
  return {
      {"kernel", {size.inputs, width}}, {"recurrent_kernel", {size.units, width}}, {"bias", bias}};
}

PartList NativeLstmParts(const CellSize& size) {
  PartList parts = KerasParts<4, BiasForm::kOne>(size);
  parts[1].name = "W_re";  // The others, "W" and "b", are other spellings of Keras's names.
  return parts;
}

CellWeights ReadApart(const CellStorage& storage, StoredParts parts) {
  const int64_t width = parts[0].dim(1);
  return {SplitGates(storage.order.size(), parts[0], parts[1], parts[2].View(0, {width}),
                     parts[2].size() > width ? parts[2].View(width, {width}) : Tensor())};
}

void WriteApart(const CellStorage& storage, const CellWeights& weights,
                std::vector<Tensor>& parts) {
  parts = {JoinGates(weights.gates, &GateWeights::input),
           JoinGates(weights.gates, &GateWeights::recurrent)};
  const Shape bias = storage.packing->parts(storage.size)[2].shape;
  if (bias.num_elements() == parts[0].dim(1)) return parts.push_back(OneBias(weights.gates));
  const GateList gates = WithTwoBiases(weights.gates);
  parts.push_back(JoinColumns({JoinGates(gates, &GateWeights::bias),
                               JoinGates(gates, &GateWeights::recurrent_bias)})
                      .Reshaped(bias));
}

// Keras's CuDNNLSTM and CuDNNGRU flatten each gate's block as it is, and cuDNN reads it with a row
// for each unit.

CellWeights ReadKerasCudnn(const CellStorage& storage, StoredParts parts) {
  CellWeights weights = ReadApart(storage, parts);
  for (GateWeights& gate : weights.gates) {
    for (Tensor* matrix : {&gate.input, &gate.recurrent}) {
      *matrix = TransposedMatrix(matrix->Reshaped({matrix->dim(1), matrix->dim(0)}));
    }
  }
  return weights;
}

void WriteKerasCudnn(const CellStorage& storage, const CellWeights& weights,
                     std::vector<Tensor>& parts) {
  CellWeights flattened = weights;
  for (GateWeights& gate : flattened.gates) {
    for (Tensor* matrix : {&gate.input, &gate.recurrent}) {
      *matrix = TransposedMatrix(*matrix).Reshaped(matrix->shape());
    }
  }
  WriteApart(storage, flattened, parts);
}

// cuDNN's opaque buffer.

CellWeights ReadBuffer(const CellStorage& storage, StoredParts parts) {
  const RnnLayout& layout = storage.layout;
  const int64_t cell = storage.index;
  const auto matrix = [&](const RnnBlock& block) {
    return TransposedMatrix(parts[0].View(block.offset, {block.rows, block.columns}));
  };
  const auto vector = [&](const RnnBlock& block) {
    return parts[0].View(block.offset, {block.rows});
  };
  CellWeights weights;
  for (int64_t gate = 0; gate < layout.gates(); ++gate) {
    weights.gates.push_back({matrix(layout.Gate(layout.InputWeights(cell), gate)),
                             matrix(layout.Gate(layout.RecurrentWeights(cell), gate)),
                             vector(layout.Gate(layout.InputBiases(cell), gate)),
                             vector(layout.Gate(layout.RecurrentBiases(cell), gate))});
  }
  if (layout.projection > 0) weights.extras.push_back(matrix(layout.Projection(cell)));
  return weights;
}

void WriteBuffer(const CellStorage& storage, const CellWeights& weights,
                 std::vector<Tensor>& parts) {
  const RnnLayout& layout = storage.layout;
  const int64_t cell = storage.index;
  const GateList gates = WithTwoBiases(weights.gates);
  if (!parts[0].has_value()) parts[0] = Tensor::Zeros(gates[0].bias.dtype(), {layout.size()});
  const auto put = [&](const Tensor& value, const RnnBlock& block) {
    CopyElements(value.rank() == 2 ? TransposedMatrix(value) : value, 0, parts[0], block.offset,
                 block.size());
  };
  for (int64_t gate = 0; gate < layout.gates(); ++gate) {
    put(gates[gate].input, layout.Gate(layout.InputWeights(cell), gate));
    put(gates[gate].recurrent, layout.Gate(layout.RecurrentWeights(cell), gate));
    put(gates[gate].bias, layout.Gate(layout.InputBiases(cell), gate));
    put(gates[gate].recurrent_bias, layout.Gate(layout.RecurrentBiases(cell), gate));
  }
  if (layout.projection > 0) put(weights.extras[0], layout.Projection(cell));
}

// clang-format off
constexpr Packing kNamedPackings[] = {
    {"TF1 LSTM", CellKind::kLstm, "icfo", JoinedLstmParts, ReadJoinedLstm, WriteJoinedLstm},
    {"canonical cuDNN GRU", CellKind::kGruResetAfter, "ruc", CanonicalGruParts,
     ReadCanonicalGru, WriteCanonicalGru},
    {"TF1 GRU", CellKind::kGruResetBefore, "ruc", JoinedGruParts, ReadJoinedGru, WriteJoinedGru},
    {"GRUBlockCell", CellKind::kGruResetBefore, "ruc", BlockGruParts, ReadJoinedGru, WriteJoinedGru},
    {"NativeLstm2", CellKind::kLstm, "cifo", NativeLstmParts, ReadApart, WriteApart},
    {"Keras LSTM", CellKind::kLstm, "ifco", KerasParts<4, BiasForm::kOne>, ReadApart, WriteApart},
    {"Keras GRU", CellKind::kGruResetBefore, "urc", KerasParts<3, BiasForm::kOne>,
     ReadApart, WriteApart},
    {"Keras GRU", CellKind::kGruResetAfter, "urc", KerasParts<3, BiasForm::kTwoRows>,
     ReadApart, WriteApart},
    {"Keras CuDNNLSTM", CellKind::kLstm, "ifco", KerasParts<4, BiasForm::kTwoInOneRow>,
     ReadKerasCudnn, WriteKerasCudnn},
    {"Keras CuDNNGRU", CellKind::kGruResetAfter, "urc", KerasParts<3, BiasForm::kTwoInOneRow>,
     ReadKerasCudnn, WriteKerasCudnn},
};
constexpr Packing kBufferPackings[] = {
    {"opaque cuDNN LSTM", CellKind::kLstm, "ifco", nullptr, ReadBuffer, WriteBuffer},
    {"opaque cuDNN GRU", CellKind::kGruResetAfter, "ruc", nullptr, ReadBuffer, WriteBuffer},
};
// clang-format on

}  // namespace

std::span<const Packing> NamedPackings() { return kNamedPackings; }
const Packing& JoinedLstmPacking() { return kNamedPackings[0]; }

bool HasConvertibleCells(const RnnLayout& layout) {
  constexpr int64_t kMostCells = 1024;  // More is a damaged graph, or a slip in a rule.
  return layout.gates() > 1 && !layout.skips_input && layout.cells() <= kMostCells;
}

CellSize SizeOfCell(const RnnLayout& layout, int64_t cell) {
  return {layout.InputWidth(cell), layout.units, layout.projection};
}

const Packing& BufferPacking(RnnMode mode) { return kBufferPackings[mode == RnnMode::kGru]; }
const Packing& CanonicalPacking(RnnMode mode) { return kNamedPackings[mode == RnnMode::kGru]; }

void RepackCell(const CellStorage& from, std::span<const Tensor> stored, double forget_shift,
                const CellStorage& to, std::vector<Tensor>& parts) {
  const CellWeights read = from.packing->read(from, stored);
  CellWeights weights{.extras = read.extras};
  for (const char letter : to.order) {
    GateWeights& gate = weights.gates.emplace_back(read.gates.at(from.order.find(letter)));
    if (letter == 'f' && forget_shift != 0)
      gate.bias = ScaledAndShifted(gate.bias, 1, forget_shift);
  }
  to.packing->write(to, weights, parts);
}

}  // namespace thaw::impl

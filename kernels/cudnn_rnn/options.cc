#include "kernels/cudnn_rnn/options.h"

#include "kernels/random/seeding.h"

namespace thaw::impl {
namespace {

RnnMode RnnModeNamed(std::string_view name) {
  if (name == "lstm") return RnnMode::kLstm;
  if (name == "gru") return RnnMode::kGru;
  return name == "rnn_tanh" ? RnnMode::kTanh : RnnMode::kRelu;
}

RnnOptions::InputMode InputModeNamed(std::string_view name) {
  using enum RnnOptions::InputMode;
  if (name == "linear_input") return kLinear;
  return name == "skip_input" ? kSkip : kSkipIfSameWidth;
}

}  // namespace

OpBuilder DeclareCudnnRnn(Registry& registry, std::string_view signature) {
  OpBuilder op = registry.Op(signature);
  op.Attrs("T: floats; rnn_mode: {'rnn_relu', 'rnn_tanh', 'lstm', 'gru'} = 'lstm'")
      .Attrs("input_mode: {'linear_input', 'skip_input', 'auto_select'} = 'linear_input'")
      .Attrs("direction: {'unidirectional', 'bidirectional'} = 'unidirectional'")
      .Attrs("dropout: float = 0")
      .Attrs(kNodeSeedAttrs);
  return op;
}

RnnOptions RnnOptions::Of(const Attrs& attrs) {
  RnnOptions options = {.mode = RnnModeNamed(attrs.String("rnn_mode")),
                        .input_mode = InputModeNamed(attrs.String("input_mode")),
                        .directions = attrs.String("direction") == "bidirectional" ? 2 : 1,
                        .dropout = attrs.Float("dropout")};
  if (attrs.Has("num_proj")) options.projection = attrs.Int("num_proj");
  if (attrs.Has("is_training")) options.is_training = attrs.Bool("is_training");
  if (attrs.Has("time_major")) options.is_time_major = attrs.Bool("time_major");
  return options;
}

StatusOr<RnnLayout> RnnOptions::Layout(int64_t layers, int64_t units, int64_t inputs) const {
  const RnnLayout layout = {
      .mode = mode,
      .layers = layers,
      .directions = directions,
      .inputs = inputs,
      .units = units,
      .projection = projection,
      .skips_input = input_mode == InputMode::kSkip ||
                     (input_mode == InputMode::kSkipIfSameWidth && inputs == units)};
  THAW_RETURN_IF_ERROR(layout.Check());
  return layout;
}

Status RequireBufferFits(const Tensor& params, const RnnLayout& layout) {
  THAW_REQUIRE(params.size() == layout.size(), "'params' must have ", layout.size(),
               " elements for ", Count(layout.layers, "layer"), " of ", Count(layout.units, "unit"),
               " in ", Count(layout.directions, "direction"), " with ",
               Count(layout.inputs, "input"), ", but has ", params.size());
  return OkStatus();
}

}  // namespace thaw::impl

// WAV files.
#include "kernels/audio/ops.h"
#include "tests/fuzz/parsers/op_runner.h"

namespace thaw::impl {

void FuzzParser(std::string_view bytes) {
  static OpRunner runner(RegisterWavOps);
  static const OpCall decode = runner.Bind("DecodeWav");
  static const OpCall resize = runner.Bind(
      "DecodeWav", {{"desired_channels", Attr::Int(3)}, {"desired_samples", Attr::Int(5)}});
  static const OpCall encode = runner.Bind("EncodeWav");

  const Tensor file = Tensor::Scalar(std::string(bytes));
  const auto sound = runner.Run(decode, {file});
  Demand(runner.Run(resize, {file}).ok() == sound.ok(), "any recording can be resized");
  if (!sound.ok()) return;
  const auto written = runner.Run(encode, *sound);
  if (!written.ok()) return;  // Its rate is not positive.
  const auto again = runner.Run(decode, *written);
  Demand(again.ok() && AreIdentical(again->at(0), sound->at(0)) &&
             AreIdentical(again->at(1), sound->at(1)),
         "a recording reads as it was written");
}

}  // namespace thaw::impl

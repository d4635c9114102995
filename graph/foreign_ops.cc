#include "graph/foreign_ops.h"

#include <vector>

namespace thaw::impl {

std::string_view DescribeForeignOp(std::string_view op) {
  struct Family {
    std::vector<std::string_view> name_parts;
    std::string_view description;
  };
  static const std::vector<Family> kFamilies = {
      {{"PyFunc"}, "calls a Python function, which the file does not contain"},
      {{"Xla"}, "runs a program compiled for XLA, as JAX exports do"},
      {{"Iterator", "Dataset"}, "is part of a tf.data input pipeline"},
      {{"Queue", "Reader", "Barrier", "Stage", "Unstage"},
       "is part of a TF1 input pipeline of queues and readers"},
      {{"Sentencepiece", "Wordpiece", "Tokenize", "TFText", "RegexSplit", "CaseFoldUTF8",
        "NormalizeUTF8", "SentenceFragments"},
       "belongs to the TensorFlow Text library"},
      {{"Summary"}, "writes TensorBoard summaries"},
      {{"TPU"}, "runs only on a TPU"},
      {{"TRTEngine"}, "runs an engine compiled for TensorRT"},
  };
  for (const Family& family : kFamilies) {
    for (std::string_view part : family.name_parts) {
      if (op.find(part) != std::string_view::npos) return family.description;
    }
  }
  return {};
}

}  // namespace thaw::impl

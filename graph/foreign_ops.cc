#include "graph/foreign_ops.h"

#include <vector>

namespace thaw::impl {

std::string_view DescribeForeignOp(std::string_view op) {
  struct Family {
    std::vector<std::string_view> name_parts;
    std::string_view description;
  };
  static const std::vector<Family> kFamilies = {
      {{"Addons>"}, "belongs to the TensorFlow Addons library"},
      {{"IO>"}, "belongs to the TensorFlow I/O library"},
      {{"TFRA>"}, "belongs to the TensorFlow Recommenders Addons library"},
      {{"Scann>"}, "belongs to the ScaNN library"},
      {{"SimpleML"}, "belongs to the TensorFlow Decision Forests library"},
      {{"Horovod"}, "belongs to the Horovod library, for training on several machines"},
      {{"Nccl", "Collective"}, "exchanges tensors between the replicas of distributed training"},
      {{"NativeLstm", "LstmGenericBase", "FastBaumWelch"}, "is one of RETURNN's native ops"},
      {{"BeamSearchStep", "TopKTerminatedHyps", "UnpackHyp", "GenericInput", "AssertShapeMatch",
        "AssertSameDim0"},
       "belongs to the Lingvo library"},
      {{"WithLM"}, "is DeepSpeech's decoder with a language model"},
      {{"WarpCTC", "WarpRNNT"}, "belongs to the warp-ctc or warp-transducer library"},
      {{"BoostedTrees"}, "is part of an estimator of boosted trees"},
      {{"TFLite_"}, "exists only in TensorFlow Lite"},
      {{"_Mkl", "_Fused"}, "was made by TensorFlow's graph optimiser, for one kind of machine"},
      {{"PyFunc"},
       "calls a Python function, which the file does not contain; in Python, thaw.bind_py_func "
       "supplies one"},
      {{"Xla"}, "runs a program compiled for XLA, as JAX exports do"},
      {{"Iterator", "Dataset"}, "is part of a tf.data input pipeline"},
      {{"Queue", "Reader", "Barrier", "Stage", "Unstage"},
       "is part of a TF1 input pipeline of queues and readers"},
      {{"Sentencepiece", "Wordpiece", "TokenizeWith", "WhitespaceTokenize", "ScriptTokenize",
        "PhraseTokenize", "TokenizerFromLogits", "TFText", "RegexSplit", "CaseFoldUTF8",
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

std::string ExplainUnknownOp(std::string_view op, const Registry& registry) {
  const std::string_view what = DescribeForeignOp(op);
  return what.empty() ? std::string(Trim(DidYouMean(op, registry.OpNames())))
                      : Cat("It ", what, ".");
}

}  // namespace thaw::impl

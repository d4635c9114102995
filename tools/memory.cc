// thaw memory
#include "api/internal/memory.h"

#include <cstdio>

#include "api/internal/open.h"
#include "api/internal/signatures.h"
#include "core/bytes.h"
#include "graph/shape_inference.h"
#include "runtime/memory/report.h"
#include "tools/feed_value.h"
#include "tools/model_flags.h"
#include "tools/subcommand.h"
#include "tools/survey.h"
#include "tools/tensor_names.h"
#include "tools/terminal.h"

namespace thaw::impl {
namespace {

class MemoryCommand : public Subcommand {
 public:
  std::string name() const override { return "memory"; }
  std::string help() const override { return "Forecast the peak memory of a run, and what fits"; }

  std::vector<Flag> Flags() override {
    std::vector<Flag> flags = {
        {"--fetch", &fetches_, "TENSOR", "Default: the signature's outputs, or the likely outputs"},
        {"--target", &targets_, "OP", "A node that is run for its effects, such as a train op"},
        {"--shape", &shapes_, "NAME=D0,D1", "A feed's shape; '?' marks the axis for --limit", false,
         [](std::string_view text) { return ParseShapeWish(text).status(); }},
        {"--feed", &feeds_, "NAME=VALUE", "A feed whose values matter, as for 'thaw run'", false,
         CheckFeedFlag},
        {"--feeds", &archives_, "FILE.npz", "Take shapes and values from these arrays"},
        {"--limit", &limit_, "11GiB", "Find the largest batch and length that fit", false,
         [](std::string_view text) { return ParseBytes(text).status(); }},
        {"--loss", &training_.loss, "TENSOR", "Forecast a step of 'thaw train' for this loss"},
        {"--optimizer", &training_.optimizer, "NAME", "sgd, momentum, adam (the default) or nadam"},
        {"--clip-norm", &training_.clip_norm, "X", "As for 'thaw train'"},
        {"--only", &training_.only, "PATTERN", "Likewise"},
        {"--unfreeze", &training_.unfreeze, "", "Likewise"},
        {"--measure", &measures_, "", "Also run it, and print the allocators' peaks"},
        {"--json", &json_, "", "Print JSON"},
    };
    model_.AddTo(flags);
    session_.AddTo(flags);
    return flags;
  }

  Status CheckFlags() const override {
    const auto is_marked = [](const std::string& flag) {
      return flag.find('?', flag.rfind('=')) != std::string::npos;
    };
    THAW_REQUIRE(!limit_.empty() || std::ranges::none_of(shapes_, is_marked),
                 "a '?' in --shape asks for the largest size that fits, so it needs --limit");
    if (!training_.loss.empty()) return CheckTrainingOptions(training_);
    THAW_REQUIRE(training_.optimizer.empty() && !training_.clip_norm && training_.only.empty() &&
                     !training_.unfreeze,
                 "--optimizer, --clip-norm, --only and --unfreeze need --loss");
    return OkStatus();
  }

  Status Run() override {
    THAW_ASSIGN_OR_RETURN(const auto model, model_.Load());
    THAW_ASSIGN_OR_RETURN(const MemoryQuestion question, ReadQuestion(*model));
    THAW_ASSIGN_OR_RETURN(const MemoryReport report,
                          ForecastMemory(model, question, session_.Options()));
    if (json_) {
      std::puts(MemoryJson(report).c_str());
      return OkStatus();
    }
    for (const std::string& line : MemoryLines(report)) {
      PrintLabelledLine(
          line,
          {{"CPU:", "36"}, {"GPU:", "36"}, {"note:", "33"}, {"limit:", report.fits ? "32" : "31"}});
    }
    return OkStatus();
  }

 private:
  StatusOr<MemoryQuestion> ReadQuestion(const Model& model) const {
    THAW_ASSIGN_OR_RETURN(const auto registry, CurrentRegistry());
    const Signature* signature = FindSignature(model, DefaultSignatureKey(model)).value_or(nullptr);
    const TensorNames names(model, signature, /*keys_first=*/false);
    MemoryQuestion question{.targets = targets_, .measures = measures_};
    if (!limit_.empty()) question.limit = *ParseBytes(limit_);
    if (!training_.loss.empty()) question.training = training_;
    for (const std::string& fetch : fetches_) {
      THAW_ASSIGN_OR_RETURN(question.fetches.emplace_back(), names.Output(fetch));
    }
    if (fetches_.empty() && targets_.empty() && !question.training) {
      if (signature == nullptr) question.fetches = LikelyOutputs(model, *registry);
      if (signature != nullptr) {
        for (const auto& [key, output] : signature->outputs)
          question.fetches.push_back(output.tensor);
      }
      THAW_REQUIRE(!question.fetches.empty(),
                   "the graph has no likely output; give --fetch or --target");
      PrintNote(
          Cat("no --fetch, so forecasting for ", Count(std::ssize(question.fetches), "output")));
    }
    THAW_ASSIGN_OR_RETURN(question.feeds, ReadWishes(model, *registry, names));
    return question;
  }

  // Of two flags for one tensor, --feed wins over --shape, and that over --feeds.
  StatusOr<std::vector<FeedWish>> ReadWishes(const Model& model, const Registry& registry,
                                             const TensorNames& names) const {
    std::vector<FeedWish> wishes;
    const auto add = [&](FeedWish wish) -> Status {
      THAW_ASSIGN_OR_RETURN(wish.name, names.Input(wish.name));
      std::erase_if(wishes, [&](const FeedWish& earlier) { return earlier.name == wish.name; });
      wishes.push_back(std::move(wish));
      return OkStatus();
    };
    for (const std::string& path : archives_) {
      THAW_ASSIGN_OR_RETURN(const NamedTensors arrays, ReadNpz(path));
      for (const auto& [name, array] : arrays)
        THAW_RETURN_IF_ERROR(add({.name = name, .value = array}));
    }
    for (const std::string& flag : shapes_) THAW_RETURN_IF_ERROR(add(*ParseShapeWish(flag)));
    for (const std::string& flag : feeds_) {
      const size_t equals = flag.find('=');
      THAW_RETURN_IF_ERROR(add({flag.substr(0, equals)}));
      FeedWish& wish = wishes.back();
      const TensorType type = InferTypes(model.graph, registry, {&wish.name, 1})[0];
      if (type.dtype == DType::kInvalid) continue;  // Compiling says what is wrong with the name.
      THAW_ASSIGN_OR_RETURN(wish.value,
                            ReadFeedValue(flag.substr(equals + 1), type.dtype, type.shape));
    }
    return wishes;
  }

  ModelFlags model_;
  SessionFlags session_;
  TrainingOptions training_;
  std::vector<std::string> fetches_;
  std::vector<std::string> targets_;
  std::vector<std::string> shapes_;
  std::vector<std::string> feeds_;
  std::vector<std::string> archives_;
  std::string limit_;
  bool measures_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> MakeMemoryCommand() { return std::make_unique<MemoryCommand>(); }

}  // namespace thaw::impl

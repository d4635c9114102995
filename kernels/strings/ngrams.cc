// StringNGrams.
#include <algorithm>
#include <span>
#include <vector>

#include "kernels/ragged/ragged_tensor.h"
#include "kernels/strings/ops.h"

namespace thaw::impl {
namespace {

Status NGramsShape(ShapeContext& context) {
  context.Set(0, {kUnknown});
  context.Set(1, context.input(1));
  return OkStatus();
}

class NGramsKernel final : public Kernel {
 public:
  Status Prepare(PrepareContext& context) override {
    const Attrs& attrs = context.attrs();
    separator_ = attrs.String("separator");
    left_pad_ = attrs.String("left_pad");
    right_pad_ = attrs.String("right_pad");
    widths_ = attrs.Ints("ngram_widths");
    pad_width_ = attrs.Int("pad_width");
    keeps_short_rows_ = attrs.Bool("preserve_short_sequences");
    for (int64_t width : widths_) {
      THAW_REQUIRE(width > 0, "ngram_widths ", widths_, " must be positive");
      THAW_REQUIRE(PadFor(width) <= kMostPadding, "cannot pad with more than ", kMostPadding,
                   " words");
    }
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    const Tensor& data = context.input(0);
    const Tensor& data_splits = context.input(1);
    THAW_REQUIRE(data.rank() == 1, "data must be a vector, but has shape ", data.shape());
    const RowSplits no_splits{0};
    THAW_ASSIGN_OR_RETURN(const RowSplits rows, data_splits.size() == 0
                                                    ? no_splits
                                                    : ReadRowSplits(data_splits, data.size()));
    // Without any word, TensorFlow makes no n-grams of padding either.
    if (rows.back() == 0) {
      context.Allocate(0, {0});
      context.SetOutput(1, data_splits);
      return OkStatus();
    }
    RowSplits splits{0};
    for (size_t row = 1; row < rows.size(); ++row) {
      splits.push_back(splits.back());
      ForEachWidth(rows[row] - rows[row - 1],
                   [&](const Windows& run) { splits.back() += run.count; });
    }
    THAW_ASSIGN_OR_RETURN(Tensor split_tensor, RowSplitsToTensor(splits, data_splits.dtype()));
    context.SetOutput(1, std::move(split_tensor));
    auto* ngram = context.Allocate(0, {splits.back()}).data<std::string>();
    for (size_t row = 1; row < rows.size(); ++row) {
      const Words words(data.data<std::string>() + rows[row - 1], rows[row] - rows[row - 1]);
      ForEachWidth(std::ssize(words), [&](const Windows& run) {
        for (int64_t i = 0; i < run.count; ++i) JoinWindow(words, i - run.pad, run.width, *ngram++);
      });
    }
    return OkStatus();
  }

 private:
  using Words = std::span<const std::string>;

  // The windows of one width over a row that has `pad` more words on either side.
  struct Windows {
    int64_t width;
    int64_t pad;
    int64_t count;
  };

  // Padding makes work out of no input, and its square at that.
  static constexpr int64_t kMostPadding = 1 << 12;

  int64_t PadFor(int64_t width) const {
    return pad_width_ < 0 ? width - 1 : std::min(pad_width_, width - 1);
  }

  template <typename Visit>
  void ForEachWidth(int64_t length, const Visit& visit) const {
    bool is_short = true;
    for (int64_t width : widths_) {
      const int64_t pad = PadFor(width);
      const int64_t count = length + 2 * pad - width + 1;
      if (count <= 0) continue;
      visit(Windows{width, pad, count});
      is_short = false;
    }
    if (is_short && keeps_short_rows_ && length > 0) {
      const int64_t pad = std::clamp<int64_t>(pad_width_, 0, kMostPadding);
      visit(Windows{length + 2 * pad, pad, 1});
    }
  }

  void JoinWindow(Words words, int64_t first, int64_t width, std::string& ngram) const {
    for (int64_t at = first; at < first + width; ++at) {
      if (at > first) ngram += separator_;
      ngram += at < 0 ? left_pad_ : at < std::ssize(words) ? words[at] : right_pad_;
    }
  }

  std::string separator_;
  std::string left_pad_;
  std::string right_pad_;
  std::vector<int64_t> widths_;
  int64_t pad_width_ = 0;
  bool keeps_short_rows_ = false;
};

}  // namespace

void RegisterStringNGrams(Registry& registry) {
  registry
      .Op("StringNGrams(data: string, data_splits: Tsplits) -> "
          "(ngrams: string, ngrams_splits: Tsplits)")
      .Attrs(
          "separator: string; ngram_widths: list(int) >= 0; left_pad: string; right_pad: string; "
          "pad_width: int; preserve_short_sequences: bool; Tsplits: indices = int64")
      .Shape(NGramsShape)
      .Kernel<NGramsKernel>();
}

}  // namespace thaw::impl

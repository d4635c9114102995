// Fourier transforms over the last one, two or three axes.
#include <cmath>

#include "core/op.h"
#include "kernels/audio/fourier.h"
#include "kernels/audio/ops.h"

namespace thaw::impl {
namespace {

// Transforms each line along `axis` of a complex128 tensor that is not empty. A line is cut to
// `length` first; with `is_half_spectrum` it is instead the first half of a real signal's
// spectrum. The first `kept` results make up the new axis.
Tensor TransformAxis(const Tensor& input, int axis, int64_t length, int64_t kept, bool inverse,
                     bool is_half_spectrum, ThreadPool& pool) {
  Shape shape = input.shape();
  const int64_t given = std::exchange(shape[axis], kept);
  Tensor output(DType::kComplex128, shape);
  const int64_t stride = shape.Product(axis + 1, shape.rank());
  const Fourier fourier(length, inverse);
  const auto size = static_cast<double>(length);
  const double scale = inverse ? 1 / size : 1;
  pool.ParallelFor(
      input.size() / given, 8 * size * std::log2(size + 1), [&](int64_t begin, int64_t end) {
        std::vector<Complex128> line(length);
        std::vector<Complex128> result(length);
        for (int64_t index = begin; index < end; ++index) {
          const Complex128* from =
              input.data<Complex128>() + index / stride * given * stride + index % stride;
          Complex128* to =
              output.data<Complex128>() + index / stride * kept * stride + index % stride;
          for (int64_t k = 0; k < length; ++k) {
            const bool is_mirrored = is_half_spectrum && k > length / 2;
            line[k] = is_mirrored ? std::conj(from[(length - k) * stride]) : from[k * stride];
          }
          fourier.Transform(line.data(), result.data());
          for (int64_t k = 0; k < kept; ++k) to[k * stride] = result[k] * scale;
        }
      });
  return output;
}

int64_t SpectrumBins(int64_t length) { return length <= 0 ? length : length / 2 + 1; }

class FftKernel final : public Kernel {
 public:
  FftKernel(int axes, bool inverse) : axes_(axes), inverse_(inverse) {}

  Status Run(KernelContext& context) const override {
    const Tensor& input = context.input(0);
    THAW_REQUIRE(input.rank() >= axes_, "the input needs at least ", axes_, " axes");
    const bool is_real = context.num_inputs() == 2;
    const int first = input.rank() - axes_;
    Shape lengths = input.shape().Slice(first);
    if (is_real) {
      THAW_ASSIGN_OR_RETURN(lengths, RealLengths(input, context.input(1)));
    }
    Shape shape = input.shape().Slice(0, first);
    shape.Append(lengths);
    if (is_real && !inverse_) shape.back() = SpectrumBins(shape.back());
    if (input.size() == 0 || shape.num_elements() == 0) {
      context.SetOutput(0, Tensor::Zeros(context.output_type(0), shape));
      return OkStatus();
    }
    // The last axis is the real one: first on the way there, last on the way back.
    Tensor data = Convert(input, DType::kComplex128);
    for (int turn = 0; turn < axes_; ++turn) {
      const int i = inverse_ ? turn : axes_ - 1 - turn;
      data = TransformAxis(data, first + i, lengths[i], shape[first + i], inverse_,
                           is_real && inverse_ && i == axes_ - 1, context.pool());
    }
    context.SetOutput(0, Convert(data, context.output_type(0)));
    return OkStatus();
  }

 private:
  StatusOr<Shape> RealLengths(const Tensor& input, const Tensor& fft_length) const {
    THAW_ASSIGN_OR_RETURN(const Shape lengths, ShapeFromTensor(fft_length, "fft_length"));
    THAW_REQUIRE(lengths.rank() == axes_, "fft_length ", lengths, " must have ",
                 Count(axes_, "item"));
    for (int i = 0; i < axes_; ++i) {
      const int axis = input.rank() - axes_ + i;
      const int64_t needed = inverse_ && i == axes_ - 1 ? SpectrumBins(lengths[i]) : lengths[i];
      THAW_REQUIRE(input.dim(axis) == 0 || input.dim(axis) >= needed, "for fft_length ", lengths,
                   ", axis ", axis, " needs at least ", Count(needed, "value"));
    }
    return lengths;
  }

  int axes_;
  bool inverse_;
};

Status RealFftShape(ShapeContext& context) {
  const PartialShape lengths = context.ShapeFromInput(1);
  const PartialShape& input = context.input(0);
  if (lengths.rank() < 1 || input.rank() < lengths.rank()) {
    context.Set(0, PartialShape::OfRank(input.rank()));
    return OkStatus();
  }
  Shape shape = input.dims().Slice(0, input.rank() - lengths.rank());
  shape.Append(lengths.dims());
  if (kComplexes.contains(context.call().output_types[0]))
    shape.back() = SpectrumBins(shape.back());
  context.Set(0, shape);
  return OkStatus();
}

// The last `axes` sizes of a tensor.
Term TransformedSizes(GradientContext& context, Term tensor, int axes) {
  return context.Op(
      "StridedSlice",
      {context.ShapeOf(tensor), context.Ints({-axes}), context.Ints({0}), context.Ints({1})},
      {{"end_mask", Attr::Int(1)}});
}

// With zeros at the end of each axis.
Term PaddedTo(GradientContext& context, Term tensor, Term shape) {
  const Term missing = shape - context.ShapeOf(tensor);
  const Term paddings =
      context.Op("Pack", {context.Op("ZerosLike", {missing}), missing}, {{"axis", Attr::Int(1)}});
  return context.Op("Pad", {tensor, paddings});
}

Term CountOfPoints(GradientContext& context, Term lengths, DType dtype) {
  return context.Cast(context.Op("Prod", {lengths, context.Int(0)}), dtype);
}

// For each bin of a real signal's half spectrum: 2 where it also stands for its mirror image, or 1.
Term BinMultiplicities(GradientContext& context, Term lengths, int axes, DType dtype) {
  const Term length = context.Op("Gather", {lengths, context.Int(axes - 1)});
  const Term twice_bin = context.Op("Range", {context.Int(0), 1 + length, context.Int(2)});
  const Term remainder =
      context.Op("FloorMod", {twice_bin, context.Op("Maximum", {length, context.Int(1)})});
  return context.Cast(1 + context.Op("Sign", {remainder}), dtype);
}

std::string FftName(int axes, bool inverse, bool is_real) {
  return Cat(inverse ? "I" : "", is_real ? "RFFT" : "FFT", axes == 1 ? "" : Cat(axes, "D"));
}

// The adjoint of a transform is the opposite one, scaled.
Status FftGradient(GradientContext& context, int axes, bool inverse) {
  const Term back = context.Op(FftName(axes, !inverse, false), {context.gradient()});
  const Term points = CountOfPoints(context, TransformedSizes(context, back, axes), back.dtype());
  context.Set(0, inverse ? back / points : back * points);
  return OkStatus();
}

// The inverse transform counts mirrored bins twice, where the adjoint must count them once.
Status RealFftGradient(GradientContext& context, int axes, bool inverse) {
  const Term lengths = context.input(1);
  const DType dtype = context.attrs().Type("Tcomplex");
  const Term scale =
      CountOfPoints(context, lengths, dtype) / BinMultiplicities(context, lengths, axes, dtype);
  const Term gradient = inverse ? context.gradient() : context.gradient() * scale;
  const Term back = context.Op(FftName(axes, !inverse, true), {gradient, lengths}, context.attrs());
  context.Set(0,
              PaddedTo(context, inverse ? back / scale : back, context.ShapeOf(context.input(0))));
  return OkStatus();
}

template <int kAxes, bool kInverse>
void RegisterFft(Registry& registry) {
  constexpr std::string_view kComplexType = "Tcomplex: complexes = complex64";
  const auto declare = [&](std::string_view prefix, std::string_view type) {
    OpBuilder op = registry.Op(Cat(prefix, FftName(kAxes, kInverse, false), "(input: ", type,
                                   ") -> (output: ", type, ")"));
    op.Shape(SameAsInput)
        .Gradient([](GradientContext& context) { return FftGradient(context, kAxes, kInverse); })
        .template Kernel<FftKernel>(kAxes, kInverse);
    return op;
  };
  declare("", "Tcomplex").Attrs(kComplexType);
  declare("Batch", "complex64");  // The oldest name.
  registry
      .Op(Cat(FftName(kAxes, kInverse, true), "(input: ", kInverse ? "Tcomplex" : "Treal",
              ", fft_length: int32) -> (output: ", kInverse ? "Treal" : "Tcomplex", ")"))
      .Attrs("Treal: wide_floats = float")
      .Attrs(kComplexType)
      .Shape(RealFftShape)
      .Gradient([](GradientContext& context) { return RealFftGradient(context, kAxes, kInverse); })
      .template Kernel<FftKernel>(kAxes, kInverse);
}

}  // namespace

void RegisterFftOps(Registry& registry) {
  RegisterFft<1, false>(registry);
  RegisterFft<1, true>(registry);
  RegisterFft<2, false>(registry);
  RegisterFft<2, true>(registry);
  RegisterFft<3, false>(registry);
  RegisterFft<3, true>(registry);
}

}  // namespace thaw::impl

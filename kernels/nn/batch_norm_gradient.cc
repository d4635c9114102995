#include "kernels/nn/batch_norm_gradient.h"

#include <string>
#include <vector>

#include "kernels/array/gradient_terms.h"

namespace thaw::impl {
namespace {

Term InverseDeviation(Term variance, float epsilon) {
  return variance.context->Op("Rsqrt", {epsilon + variance});
}

// Goes between tensors that are shaped like `x` and vectors with an element for each channel.
class ChannelTerms {
 public:
  ChannelTerms(GradientContext& context, Term x, Term vector)
      : context_(context),
        format_{{"data_format",
                 Attr::String(context.attrs().String("data_format").starts_with("NC") ? "NCHW"
                                                                                      : "NHWC")}},
        zeros_(ZerosShapedLike(x)),
        count_(CountOf(x) / CountOf(vector)) {}

  Term Spread(Term vector) const { return context_.Op("BiasAdd", {zeros_, vector}, format_); }
  Term Sum(Term tensor) const { return context_.Op("BiasAddGrad", {tensor}, format_); }
  Term Average(Term tensor) const { return Sum(tensor) / count_; }

 private:
  Term CountOf(Term term) const {
    return context_.Cast(context_.Op("Size", {term}), DType::kFloat);
  }

  GradientContext& context_;
  Attrs format_;
  Term zeros_;
  Term count_;
};

}  // namespace

// As in TensorFlow, none flows from the statistics that the op puts out, or to those it takes.
Status FusedBatchNormGradient(GradientContext& context) {
  if (!context.has_gradient(0)) return OkStatus();
  const bool is_training = context.attrs().Bool("is_training");
  const auto as_float = [&](Term term) { return context.Cast(term, DType::kFloat); };
  std::vector<Term> inputs = {context.gradient(), context.input(0), as_float(context.input(1))};
  for (const int i : {3, 4}) {
    inputs.push_back(as_float(is_training ? context.output(i) : context.input(i)));
  }
  if (context.num_outputs() > 5) inputs.push_back(as_float(context.output(5)));
  std::string op = context.call().op->name;
  op.insert(std::string_view("FusedBatchNorm").size(), "Grad");
  const std::vector<Term> gradients = context.Ops(op, inputs, context.attrs());
  for (int i = 0; i < 3; ++i) context.Set(i, context.Cast(gradients[i], context.input(i).dtype()));
  return OkStatus();
}

// With z = (x - mean) r, the op gives dx = scale r P(dy), the sum of dy z, and the sum of dy.
// P is `project`, and is its own transpose. In training, the statistics are functions of x.
Status FusedBatchNormGradGradient(GradientContext& context) {
  const bool is_training = context.attrs().Bool("is_training");
  const Term dy = context.Cast(context.input(0), DType::kFloat);
  const Term x = context.Cast(context.input(1), DType::kFloat);
  const ChannelTerms channels(context, x, context.input(2));
  const auto average = [&](Term term) { return channels.Spread(channels.Average(term)); };
  const Term centred = x - (is_training ? average(x) : channels.Spread(context.input(3)));
  const Term variance = is_training ? channels.Average(centred * centred) : context.input(4);
  const Term r = channels.Spread(InverseDeviation(variance, context.attrs().Float("epsilon")));
  const Term z = centred * r;
  const auto project = [&](Term v) {
    return is_training ? v - average(v) - z * average(v * z) : v;
  };

  const Term of_dx = context.Cast(context.gradient(0), DType::kFloat);
  const Term of_dscale = channels.Spread(context.gradient(1));
  const Term factor = channels.Spread(context.input(2)) * r;
  const Term of_dy = factor * project(of_dx) + of_dscale * z + channels.Spread(context.gradient(2));
  const Term of_factor = of_dx * project(dy);
  Term of_x = of_dscale * dy;
  if (is_training) {
    const Term of_z = of_x - factor * (of_dx * average(dy * z) + dy * average(of_dx * z));
    of_x = project(of_z) - factor * z * average(of_factor);
  }
  const DType dtype = context.input(0).dtype();
  context.Set(0, context.Cast(of_dy, dtype));
  context.Set(1, context.Cast(r * of_x, dtype));
  context.Set(2, channels.Sum(r * of_factor));
  return OkStatus();
}

Status GlobalNormGradient(GradientContext& context) {
  const bool is_scaled = context.attrs().Bool("scale_after_normalization");
  const Term dy = context.gradient();
  const Term mean = context.input(1);
  const Term r =
      context.Conj(InverseDeviation(context.input(2), context.attrs().Float("variance_epsilon")));
  const Term factor = is_scaled ? context.Conj(context.input(4)) * r : r;
  const Term of_offset = context.SumLike(dy, mean);
  const Term of_factor = context.SumLike(dy * context.Conj(context.input(0) - mean), mean);
  context.Set(0, dy * factor);
  context.Set(1, -of_offset * factor);
  context.Set(2, -0.5 * of_factor * factor * r * r);
  context.Set(3, of_offset);
  if (is_scaled) context.Set(4, of_factor * r);
  return OkStatus();
}

}  // namespace thaw::impl

// Regular expressions, with the pattern in an attribute or in an input.
#include <re2/re2.h>

#include <memory>

#include "kernels/strings/each_string.h"
#include "kernels/strings/ops.h"

namespace thaw::impl {
namespace {

using CompiledPattern = std::shared_ptr<const RE2>;

StatusOr<CompiledPattern> CompilePattern(std::string_view pattern) {
  auto regex = std::make_shared<const RE2>(std::string(pattern), RE2::Quiet);
  THAW_REQUIRE(regex->ok(), "pattern ", QuoteForMessage(pattern), " is invalid: ", regex->error());
  return regex;
}

StatusOr<CompiledPattern> CompilePatternInput(const Tensor& input) {
  THAW_ASSIGN_OR_RETURN(const std::string_view pattern, StringScalar(input, "pattern"));
  return CompilePattern(pattern);
}

class RegexKernel final : public Kernel {
 public:
  using Body = Status (*)(KernelContext&, const RE2&);

  explicit RegexKernel(Body body) : body_(body) {}

  Status Prepare(PrepareContext& context) override {
    if (context.attrs().Has("pattern")) {
      THAW_ASSIGN_OR_RETURN(regex_, CompilePattern(context.attrs().String("pattern")));
    } else if (context.constant(1) != nullptr) {
      THAW_ASSIGN_OR_RETURN(regex_, CompilePatternInput(*context.constant(1)));
    }
    return OkStatus();
  }

  Status Run(KernelContext& context) const override {
    if (regex_ != nullptr) return body_(context, *regex_);
    THAW_ASSIGN_OR_RETURN(const CompiledPattern regex, CompilePatternInput(context.input(1)));
    return body_(context, *regex);
  }

 private:
  Body body_;
  CompiledPattern regex_;
};

Status MatchEachString(KernelContext& context, const RE2& regex) {
  return MapStrings<bool>(context, [&](const std::string& text, bool& matches) {
    matches = RE2::FullMatch(text, regex);
  });
}

Status ReplaceInEachString(KernelContext& context, const RE2& regex) {
  const Attrs& attrs = context.attrs();
  THAW_ASSIGN_OR_RETURN(const std::string_view stated,
                        attrs.Has("rewrite") ? std::string_view(attrs.String("rewrite"))
                                             : StringScalar(context.input(2), "rewrite"));
  const std::string rewrite(stated);
  const bool is_global = attrs.Bool("replace_global");
  return MapStrings<std::string>(context, [&](const std::string& text, std::string& result) {
    result = text;
    if (is_global) {
      RE2::GlobalReplace(&result, regex, rewrite);
    } else {
      RE2::Replace(&result, regex, rewrite);
    }
  });
}

}  // namespace

void RegisterStringRegexes(Registry& registry) {
  registry.Op("RegexFullMatch(input: string, pattern: string) -> (output: bool)")
      .Shape(SameAsInput)
      .Kernel<RegexKernel>(MatchEachString);
  registry.Op("StaticRegexFullMatch(input: string) -> (output: bool)")
      .Attrs("pattern: string")
      .Shape(SameAsInput)
      .Kernel<RegexKernel>(MatchEachString);
  registry.Op("RegexReplace(input: string, pattern: string, rewrite: string) -> (output: string)")
      .Attrs("replace_global: bool = true")
      .Shape(SameAsInput)
      .Kernel<RegexKernel>(ReplaceInEachString);
  registry.Op("StaticRegexReplace(input: string) -> (output: string)")
      .Attrs("pattern: string; rewrite: string; replace_global: bool = true")
      .Shape(SameAsInput)
      .Kernel<RegexKernel>(ReplaceInEachString);
}

}  // namespace thaw::impl

#include "tools/plugin_trial.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/convert.h"
#include "core/shape_context.h"
#include "core/signature.h"
#include "tools/feed_value.h"

namespace thaw::impl {
namespace {

// Reads a value as the notation of schemas spells a default.
StatusOr<Attr> ParseAttrValue(const AttrSchema& attr, std::string text) {
  if (attr.kind == AttrKind::kString && !attr.is_list && !text.starts_with('\'')) {
    return Attr::Of(std::move(text));
  }
  OpSchema parsed;
  const std::string kind = attr.is_list ? Cat("list(", attr.kind, ")") : Cat(attr.kind);
  THAW_RETURN_IF_ERROR(ParseAttrs(Cat(attr.name, ": ", kind, " = ", text), parsed));
  return *parsed.attrs[0].default_value;
}

StatusOr<Attr> MakeUpAttr(const AttrSchema& attr) {
  std::string text = attr.kind == AttrKind::kFloat   ? "0.5"
                     : attr.kind == AttrKind::kBool  ? "false"
                     : attr.kind == AttrKind::kShape ? "[2, 3]"
                                                     : "2";
  if (attr.kind == AttrKind::kString) {
    text = Cat("'", attr.allowed_strings.empty() ? "text" : attr.allowed_strings[0], "'");
  }
  const int64_t at_least_two = std::max<int64_t>(attr.minimum.value_or(0), 2);
  if (attr.is_list) {
    text = Cat("[", Join(std::vector(at_least_two, text), ", "), "]");
  } else if (attr.kind == AttrKind::kInt) {
    text = Cat(at_least_two);
  }
  return ParseAttrValue(attr, text);
}

StatusOr<OpCall> BindTrial(const OpSchema& op, Attrs attrs, const TrialSettings& settings) {
  std::vector<std::string_view> names;
  for (const ArgSchema& arg : op.inputs) names.push_back(arg.name);
  for (const AttrSchema& attr : op.attrs) {
    names.push_back(attr.name);
    const auto given = settings.find(attr.name);
    if (given == settings.end() && (attrs.Has(attr.name) || attr.default_value)) continue;
    THAW_ASSIGN_OR_RETURN(Attr value, given != settings.end() ? ParseAttrValue(attr, given->second)
                                                              : MakeUpAttr(attr));
    attrs.Set(attr.name, std::move(value));
  }
  for (const auto& [name, text] : settings) {
    THAW_REQUIRE(std::ranges::count(names, name.substr(0, name.find(':'))) > 0, op.name,
                 " has no input or attribute '", name, "'.", DidYouMean(name, names));
  }
  return BindCall(op, "tested", std::move(attrs));
}

// Empty where none is given.
StatusOr<std::vector<Tensor>> ReadGivenInputs(const OpCall& call, const TrialSettings& settings,
                                              std::minstd_rand& random) {
  std::vector<Tensor> inputs(call.input_types.size());
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const std::string& name = call.input_arg(i).name;
    THAW_REQUIRE(!kHandles.contains(call.input_types[i]), "input '", name, "' is a handle");
    auto given = settings.find(Cat(name, ":", i - call.input_range(name).first));
    if (given == settings.end()) given = settings.find(name);
    if (given == settings.end()) continue;
    StatusOr<Tensor> value = ReadTrialValue(given->second, call.input_types[i], random);
    THAW_RETURN_IF_ERROR(WithContext(value.status(), Cat("input '", name, "'")));
    inputs[i] = *std::move(value);
  }
  return inputs;
}

// The first two guesses suit elementwise ops. The rest count through the ranks, with equal sizes.
constexpr int kPlainGuesses = 2;

// False once the guesses have run out.
bool GuessShapes(int guess, const OpTrial& given, std::vector<Shape>& shapes) {
  constexpr int kRanks[] = {2, 1, 3, 0, 4};
  int digits = std::max(guess - kPlainGuesses, 0);
  const auto first_given = std::ranges::find_if(given.inputs, &Tensor::has_value);
  const Shape plain = first_given != given.inputs.end() ? first_given->shape() : Shape{5, 7};
  shapes.clear();
  for (size_t i = 0; i < given.inputs.size(); ++i) {
    if (given.inputs[i].has_value()) {
      shapes.push_back(given.inputs[i].shape());
    } else if (guess < kPlainGuesses) {
      const bool is_like_first = given.call.input_types[i] == given.call.input_types[0];
      shapes.push_back(guess == 0 || is_like_first ? plain : Shape());
    } else {
      shapes.push_back(Shape::Filled(kRanks[digits % std::size(kRanks)], 3));
      digits /= std::size(kRanks);
    }
  }
  return digits == 0;
}

Status AskShapeFunction(const OpCall& call, const std::vector<Shape>& shapes) {
  if (call.op->shape_function == nullptr) return OkStatus();
  std::vector<TensorFacts> facts(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) facts[i].shape = shapes[i];
  ShapeContext context(call, std::move(facts));
  return Catching([&] { return call.op->shape_function(context); });
}

bool AreAllFinite(const std::vector<Tensor>& tensors) {
  return std::ranges::all_of(tensors, [](const Tensor& tensor) {
    if (!kFloats.contains(tensor.dtype())) return true;
    const Tensor wide = Convert(tensor, DType::kDouble);
    return std::ranges::all_of(wide.values<double>(), [](double x) { return std::isfinite(x); });
  });
}

}  // namespace

std::string ToString(const OpTrial& trial) {
  std::vector<std::string> attrs;
  for (const AttrSchema& attr : trial.call.op->attrs) {
    attrs.push_back(Cat(attr.name, "=", trial.call.attrs.Get(attr.name)));
  }
  return Cat(trial.call.op->name, attrs.empty() ? "" : " with ", Join(attrs, ", "),
             trial.inputs.empty() ? "" : " on ", Join(trial.inputs, ", "));
}

StatusOr<TrialSettings> ParseTrialSettings(std::string_view text) {
  TrialSettings settings;
  while (!Trim(text).empty()) {
    const std::string_view item = text.substr(0, text.find(';'));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    const size_t equals = item.find('=');
    THAW_REQUIRE(equals != std::string_view::npos, "expected NAME=VALUE, not '", Trim(item), "'");
    settings[std::string(Trim(item.substr(0, equals)))] = Trim(item.substr(equals + 1));
  }
  return settings;
}

Tensor RandomTensor(DType dtype, Shape shape, std::minstd_rand& random, bool is_positive) {
  if (dtype == DType::kString) {
    Tensor words(dtype, std::move(shape));
    for (std::string& word : words.values<std::string>()) word = Cat("word ", random() % 100);
    return words;
  }
  const auto draw = [&]() -> double {
    if (dtype == DType::kBool) return random() / 2 % 2;
    // Small integers are likely to be valid as sizes, axes and indices.
    if (!(kFloats | kComplexes).contains(dtype)) return shape.rank() > 0 ? 1 + random() / 2 % 2 : 1;
    const double size = 0.125 + 0.75 * random() / std::minstd_rand::max();
    return is_positive || random() / 2 % 2 == 0 ? size : -size;
  };
  Tensor wide(DType::kComplex128, shape);
  for (Complex128& value : wide.values<Complex128>()) {
    value = {draw(), kComplexes.contains(dtype) ? draw() : 0};
  }
  return Convert(wide, dtype);
}

StatusOr<Tensor> ReadTrialValue(std::string_view text, DType dtype, std::minstd_rand& random) {
  constexpr std::string_view kRandom = "random(";
  if (text.starts_with(kRandom) && text.ends_with(')')) {
    const std::string_view sizes = text.substr(kRandom.size(), text.size() - kRandom.size() - 1);
    THAW_ASSIGN_OR_RETURN(const Attr shape,
                          ParseAttrValue({"random", AttrKind::kShape}, Cat("[", sizes, "]")));
    return RandomTensor(dtype, shape.get<PartialShape>().dims(), random);
  }
  THAW_ASSIGN_OR_RETURN(const Tensor value, ReadFeedValue(text, dtype, {}));
  THAW_REQUIRE((value.dtype() == DType::kString) == (dtype == DType::kString), "it is ", value,
               ", but must be ", dtype);
  return Convert(value, dtype);
}

std::vector<Attrs> TypeChoices(const OpSchema& op, const std::vector<const KernelDef*>& kernels,
                               const TrialSettings& settings) {
  std::vector<Attrs> choices;
  std::set<std::vector<DType>> seen;
  for (const KernelDef* kernel : kernels) {
    for (size_t round = 0, rounds = 1; round < rounds; ++round) {
      Attrs types;
      std::vector<DType> key;
      for (const AttrSchema& attr : op.attrs) {
        if (attr.kind != AttrKind::kType || settings.contains(attr.name)) continue;
        const auto limit = std::ranges::find(kernel->constraints, attr.name, &TypeConstraint::attr);
        const DTypeSet allowed = limit != kernel->constraints.end() ? limit->allowed : kAnyType;
        const std::vector<DType> members = (allowed - kHandles).members();
        if (members.empty()) continue;
        rounds = std::max(rounds, members.size());
        const DType dtype = key.emplace_back(members[round % members.size()]);
        const int64_t length = std::max<int64_t>(attr.minimum.value_or(0), 2);
        types.Set(attr.name,
                  attr.is_list ? Attr::ListOf(std::vector(length, dtype)) : Attr::Of(dtype));
      }
      if (seen.insert(key).second) choices.push_back(std::move(types));
    }
  }
  return choices;
}

StatusOr<OpTrial> MakeTrial(const OpSchema& op, Attrs types, const TrialSettings& settings,
                            absl::FunctionRef<StatusOr<std::vector<Tensor>>(const OpTrial&)> run) {
  constexpr int kMostGuesses = 20000;
  constexpr int kMostRuns = 200;
  std::minstd_rand random;
  OpTrial given;
  THAW_ASSIGN_OR_RETURN(given.call, BindTrial(op, std::move(types), settings));
  THAW_ASSIGN_OR_RETURN(given.inputs, ReadGivenInputs(given.call, settings, random));
  if (std::ranges::all_of(given.inputs, &Tensor::has_value)) return given;

  std::vector<Shape> shapes;
  const auto fill = [&](bool is_positive) {
    OpTrial trial = given;
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (trial.inputs[i].has_value()) continue;
      trial.inputs[i] = RandomTensor(trial.call.input_types[i], shapes[i], random, is_positive);
    }
    return trial;
  };
  // Without a shape function, nothing keeps wild shapes from a kernel that trusts them.
  const int guesses = op.shape_function != nullptr ? kMostGuesses : kPlainGuesses;
  Status first_refusal;
  for (int guess = 0, runs = 0; guess < guesses && runs < kMostRuns; ++guess) {
    if (!GuessShapes(guess, given, shapes)) break;
    Status status = AskShapeFunction(given.call, shapes);
    if (status.ok()) {
      ++runs;
      OpTrial trial = fill(/*is_positive=*/false);
      const StatusOr<std::vector<Tensor>> outputs = run(trial);
      if (outputs.ok()) return AreAllFinite(*outputs) ? trial : fill(/*is_positive=*/true);
      status = outputs.status();
    }
    // Other errors are the plugin's fault and not that of the guess: let the check show them.
    if (!absl::IsInvalidArgument(status) && !absl::IsOutOfRange(status)) return fill(false);
    first_refusal.Update(status);
  }
  return InvalidArgument(
      "it refuses every input that was made up, the first with: ", MessageOf(first_refusal),
      "\nGive the op an Example, or use --set or --model");
}

}  // namespace thaw::impl

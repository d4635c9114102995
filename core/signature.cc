#include "core/signature.h"

#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"

namespace thaw::impl {
namespace {

constexpr std::array<std::pair<std::string_view, DTypeSet>, 12> kNamedSets = {{
    {"halves", kHalves},
    {"wide_floats", kWideFloats},
    {"floats", kFloats},
    {"complexes", kComplexes},
    {"indices", kIndices},
    {"signed", kSigned},
    {"unsigned", kUnsigned},
    {"integers", kIntegers},
    {"reals", kReals},
    {"numbers", kNumbers},
    {"quantized", kQuantized},
    {"plain", kPlain},
}};

// Throws StatusError at the first thing that it cannot read.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  void ReadSignature(OpSchema& op) {
    op.name = Word();
    op.inputs = Args();
    if (Accept("->")) op.outputs = Args();
    ExpectEnd();
  }

  void ReadAttrs(OpSchema& op) {
    do {
      op.attrs.push_back(OneAttr());
    } while (Accept(";"));
    ExpectEnd();
  }

 private:
  [[noreturn]] void Fail(std::string_view wanted) const {
    throw StatusError(
        InvalidArgument("expected ", wanted, " at \"", rest_, "\" in \"", text_, "\""));
  }

  bool Peek(std::string_view token) {
    rest_ = Trim(rest_);
    return rest_.starts_with(token);
  }

  bool Accept(std::string_view token) {
    if (!Peek(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Fail(token);
  }

  void ExpectEnd() const {
    if (!Trim(rest_).empty()) Fail("the end");
  }

  std::string_view Take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view Word() {
    rest_ = Trim(rest_);
    size_t length = 0;
    while (length < rest_.size() && (absl::ascii_isalnum(rest_[length]) || rest_[length] == '_')) {
      ++length;
    }
    if (length == 0) Fail("a name");
    return Take(length);
  }

  template <typename T>
  T Number() {
    rest_ = Trim(rest_);
    T value{};
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) Fail("a number");
    Take(end - rest_.data());
    return value;
  }

  std::string Quoted() {
    Expect("'");
    std::string text(Take(rest_.find('\'')));
    Expect("'");
    return text;
  }

  // Calls `item` for each member of "a, b, c" up to `close`.
  template <typename Item>
  void Items(std::string_view close, const Item& item) {
    if (Accept(close)) return;
    do {
      item();
    } while (Accept(","));
    Expect(close);
  }

  std::vector<ArgSchema> Args() {
    std::vector<ArgSchema> args;
    Expect("(");
    Items(")", [&] {
      ArgSchema& arg = args.emplace_back();
      arg.name = Word();
      Expect(":");
      arg.is_ref = Accept("ref ");
      std::string_view type = Word();
      if (Accept("*")) arg.count_attr = std::exchange(type, Word());
      arg.dtype = ParseDType(type).value_or(DType::kInvalid);
      if (arg.dtype == DType::kInvalid) arg.type_attr = type;
    });
    return args;
  }

  DTypeSet TypesNamed(std::string_view name) const {
    for (const auto& [set_name, set] : kNamedSets) {
      if (name == set_name) return set;
    }
    const std::optional<DType> dtype = ParseDType(name);
    if (!dtype) Fail(Cat("a dtype or a set of them, not '", name, "',"));
    return *dtype;
  }

  void ReadKind(AttrSchema& attr) {
    if (Accept("{")) {
      attr.kind = Peek("'") ? AttrKind::kString : AttrKind::kType;
      attr.allowed_types = {};
      Items("}", [&] {
        if (attr.kind == AttrKind::kString) {
          attr.allowed_strings.push_back(Quoted());
        } else {
          attr.allowed_types = attr.allowed_types | TypesNamed(Word());
        }
      });
      return;
    }
    const std::string_view name = Word();
    for (int kind = 0; kind < static_cast<int>(AttrKind::kPlaceholder); ++kind) {
      attr.kind = static_cast<AttrKind>(kind);
      if (name == ToString(attr.kind)) return;
    }
    attr.kind = AttrKind::kType;
    attr.allowed_types = TypesNamed(name);
  }

  PartialShape ShapeValue() {
    if (Accept("?")) return {};
    Shape dims;
    Expect("[");
    Items("]", [&] { dims.push_back(Number<int64_t>()); });
    return dims;
  }

  DType TypeValue() {
    const std::optional<DType> dtype = ParseDType(Word());
    if (!dtype) Fail("a dtype");
    return *dtype;
  }

  template <typename Read>
  Attr Values(bool is_list, const Read& read) {
    if (!is_list) return Attr::Of(read());
    std::vector<decltype(read())> values;
    Expect("[");
    Items("]", [&] { values.push_back(read()); });
    return Attr::ListOf(std::move(values));
  }

  Attr DefaultValue(const AttrSchema& attr) {
    switch (attr.kind) {
      case AttrKind::kInt:
        return Values(attr.is_list, [&] { return Number<int64_t>(); });
      case AttrKind::kFloat:
        return Values(attr.is_list, [&] { return Number<float>(); });
      case AttrKind::kBool:
        return Values(attr.is_list, [&] { return Word() == "true"; });
      case AttrKind::kString:
        return Values(attr.is_list, [&] { return Quoted(); });
      case AttrKind::kType:
        return Values(attr.is_list, [&] { return TypeValue(); });
      case AttrKind::kShape:
        return Values(attr.is_list, [&] { return ShapeValue(); });
      default:
        Fail("no default for this kind");
    }
  }

  AttrSchema OneAttr() {
    AttrSchema attr;
    attr.name = Word();
    Expect(":");
    attr.is_list = Accept("list(");
    ReadKind(attr);
    if (attr.is_list) Expect(")");
    if (Accept(">=")) attr.minimum = Number<int64_t>();
    if (Accept("=")) attr.default_value = DefaultValue(attr);
    return attr;
  }

  std::string_view text_;
  std::string_view rest_;
};

Status CheckArg(const OpSchema& op, const ArgSchema& arg) {
  for (const auto& [name, kind] :
       {std::pair(&arg.type_attr, AttrKind::kType), std::pair(&arg.count_attr, AttrKind::kInt)}) {
    const AttrSchema* attr = op.FindAttr(*name);
    THAW_REQUIRE(name->empty() || (attr != nullptr && attr->kind == kind), "argument '", arg.name,
                 "' needs an attribute '", *name, "' of kind ", kind);
  }
  return OkStatus();
}

}  // namespace

Status ParseSignature(std::string_view text, OpSchema& op) {
  return Catching([&] {
    Parser(text).ReadSignature(op);
    return OkStatus();
  });
}

Status ParseAttrs(std::string_view text, OpSchema& op) {
  return Catching([&] {
    Parser(text).ReadAttrs(op);
    return OkStatus();
  });
}

Status CheckSignature(const OpSchema& op) {
  for (const ArgSchema& arg : op.inputs) THAW_RETURN_IF_ERROR(CheckArg(op, arg));
  for (const ArgSchema& arg : op.outputs) THAW_RETURN_IF_ERROR(CheckArg(op, arg));
  return OkStatus();
}

}  // namespace thaw::impl

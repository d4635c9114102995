#include "api/tensorflow/function.h"

#include <set>

#include "absl/strings/ascii.h"
#include "api/tensorflow/entry_points.h"

namespace thaw::impl::tf {
namespace {

class FunctionMaker {
 public:
  FunctionMaker(GraphState& graph, const FunctionParts& parts) : graph_(graph), parts_(parts) {}

  FunctionDef Make() && {
    function_.signature.name = parts_.name;
    ChooseBody();
    for (size_t i = 0; i < parts_.outputs.size() && parts_.output_names != nullptr; ++i) {
      const std::string_view name = Text(parts_.output_names[i], "the name of an output");
      Require(taken_.emplace(name).second, "two outputs are named '", name, "'");
    }
    for (const TF_Output input : parts_.inputs) AddArgument(input);
    for (const TF_Operation* operation : body_) AddNode(*operation);
    for (size_t i = 0; i < parts_.outputs.size(); ++i) {
      const TF_Output output = parts_.outputs[i];
      const DType dtype = TypeOf(output);
      const std::string name =
          parts_.output_names ? parts_.output_names[i] : FreeName(output.oper->def.name);
      function_.signature.outputs.push_back({name, dtype});
      function_.results[name] = Spell(output);
    }
    for (const TF_Operation* control : parts_.controls) {
      Require(members_.contains(control), "a control output is not in the function's body");
      function_.control_results.push_back(control->def.name);
    }
    return std::move(function_);
  }

 private:
  void ChooseBody() {
    if (parts_.body) {
      for (const TF_Operation* operation : *parts_.body) body_.push_back(&graph_.Own(operation));
    } else {
      for (const auto& operation : graph_.operations()) {
        if (std::ranges::count(parts_.inputs, operation.get(), &TF_Output::oper) == 0)
          body_.push_back(operation.get());
      }
    }
    members_.insert(body_.begin(), body_.end());
    for (const TF_Operation* operation : body_) taken_.insert(operation->def.name);
  }

  // Arguments are spelt in lower-case letters, digits and underscores.
  std::string FreeName(std::string stem) {
    for (char& c : stem) c = absl::ascii_isalnum(c) ? absl::ascii_tolower(c) : '_';
    if (!absl::ascii_isalpha(stem[0])) stem.insert(0, "arg_");
    std::string name = stem;
    for (int number = 0; !taken_.insert(name).second; ++number) name = Cat(stem, "_", number);
    return name;
  }

  DType TypeOf(TF_Output output) const {
    const DType dtype = graph_.Own(output).dtype;
    Require(!IsReference(output), "'", NameOf(output),
            "' is a reference, which cannot enter or leave a function");
    return dtype;
  }

  void AddArgument(TF_Output input) {
    const DType dtype = TypeOf(input);
    const std::string name = FreeName(input.oper->def.name);
    Require(arguments_.emplace(NameOf(input), name).second, "'", NameOf(input),
            "' is an input twice");
    function_.signature.inputs.push_back({name, dtype});
  }

  std::string Spell(TF_Output output) const {
    if (const auto found = arguments_.find(NameOf(output)); found != arguments_.end())
      return found->second;
    Require(members_.contains(output.oper), "'", NameOf(output),
            "' is neither in the function's body nor one of its inputs");
    const OpCall& call = output.oper->call;
    if (call.op == nullptr)
      Throw(Unimplemented("thaw cannot run node '", output.oper->def.name, "'"));
    const std::string& arg = call.output_arg(output.index).name;
    return Cat(call.name, ":", arg, ":", output.index - call.output_range(arg).first);
  }

  void AddNode(const TF_Operation& operation) {
    NodeDef& node = function_.nodes.emplace_back(operation.def);
    for (const TF_Output input : operation.inputs) node.inputs.push_back(Spell(input));
    for (TF_Operation* control : operation.controls) {
      node.inputs.push_back("^" +
                            (members_.contains(control) ? control->def.name : Spell({control, 0})));
    }
    if (operation.call.op != nullptr && operation.call.op->Is(kStateful))
      function_.signature.traits = kStateful;
  }

  GraphState& graph_;
  const FunctionParts& parts_;
  FunctionDef function_;
  std::vector<const TF_Operation*> body_;
  std::set<const TF_Operation*> members_;
  std::set<std::string> taken_;
  std::map<std::string, std::string> arguments_;  // By the name of the tensor in the graph.
};

}  // namespace

TF_Function MakeFunction(GraphState& graph, const FunctionParts& parts) {
  return {FunctionMaker(graph, parts).Make(), graph.has_imports};
}

}  // namespace thaw::impl::tf

TF_Function* TF_GraphToFunctionWithControlOutputs(
    const TF_Graph* graph, const char* name, unsigned char append_hash, int num_operations,
    const TF_Operation* const* operations, int num_inputs, const TF_Output* inputs, int num_outputs,
    const TF_Output* outputs, const char* const* output_names, int num_controls,
    const TF_Operation* const* controls, const char* const* /*control_names*/,
    const TF_FunctionOptions* /*options*/, const char* /*description*/, TF_Status* status) {
  return Checked(status, [&] {
    FunctionParts parts{.name = std::string(Text(name, "the name")),
                        .inputs = Items(inputs, num_inputs, "inputs"),
                        .outputs = Items(outputs, num_outputs, "outputs"),
                        .output_names = output_names,
                        .controls = Items(controls, num_controls, "control outputs")};
    if (num_operations != -1) parts.body = Items(operations, num_operations, "operations");
    TF_Function function =
        Locked(graph, [&](GraphState& state) { return MakeFunction(state, parts); });
    if (append_hash)
      function.def.signature.name +=
          Cat("_", std::hash<std::string>()(EncodeFunction(function.def)));
    return new TF_Function(std::move(function));
  });
}

TF_Function* TF_GraphToFunction(const TF_Graph* graph, const char* name, unsigned char append_hash,
                                int num_operations, const TF_Operation* const* operations,
                                int num_inputs, const TF_Output* inputs, int num_outputs,
                                const TF_Output* outputs, const char* const* output_names,
                                const TF_FunctionOptions* options, const char* description,
                                TF_Status* status) {
  return TF_GraphToFunctionWithControlOutputs(
      graph, name, append_hash, num_operations, operations, num_inputs, inputs, num_outputs,
      outputs, output_names, 0, nullptr, nullptr, options, description, status);
}

TF_Function* TF_FunctionImportFunctionDef(const void* proto, size_t length, TF_Status* status) {
  return Checked(status, [&] {
    return new TF_Function{DecodeFunction(Bytes(proto, length)), true};
  });
}

void TF_DeleteFunction(TF_Function* function) { delete function; }
const char* TF_FunctionName(TF_Function* function) {
  return function ? function->def.signature.name.c_str() : "";
}

void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* function_def, TF_Status* status) {
  Report(status, [&] { Fill(function_def, EncodeFunction(Deref(function, "the function").def)); });
}

void TF_FunctionSetAttrValueProto(TF_Function* function, const char* name, const void* proto,
                                  size_t length, TF_Status* status) {
  Report(status, [&] {
    Deref(function, "the function")
        .def.attrs.Set(Text(name, "the name"), DecodeAttr(Bytes(proto, length)));
  });
}

void TF_FunctionGetAttrValueProto(TF_Function* function, const char* name, TF_Buffer* value,
                                  TF_Status* status) {
  Report(status, [&] {
    const Attr* attr = Deref(function, "the function").def.attrs.Find(Text(name, "the name"));
    Require(attr != nullptr, "the function has no attribute '", name, "'");
    Fill(value, EncodeAttr(*attr));
  });
}

void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function, const TF_Function* gradient,
                          TF_Status* status) {
  Report(status, [&] {
    Locked(graph, [&](GraphState& state) {
      state.AddFunction(Deref(function, "the function").def);
      state.has_imports |= function->is_imported;
      if (gradient == nullptr) return;
      state.AddFunction(gradient->def);
      state.has_imports |= gradient->is_imported;
      const std::string& name = gradient->def.signature.name;
      const auto entry =
          state.library.gradient_functions.emplace(function->def.signature.name, name).first;
      Require(entry->second == name, "function '", entry->first, "' has the gradient '",
              entry->second, "' already");
    });
  });
}

int TF_GraphNumFunctions(TF_Graph* graph) {
  return graph ? Locked(graph, [](GraphState& state) { return state.library.functions.size(); })
               : 0;
}

int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** functions, int most, TF_Status* status) {
  return Checked(status, [&] {
    return Locked(graph, [&](GraphState& state) {
      Items(functions, most, "functions");
      int count = 0;
      for (const auto& [name, def] : state.library.functions) {
        if (count < most) functions[count++] = new TF_Function{def, state.has_imports};
      }
      return count;
    });
  });
}

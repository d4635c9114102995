// A loop is one While node, whose two functions are made of the graphs that the caller fills.
#include "api/tensorflow/entry_points.h"
#include "api/tensorflow/function.h"

namespace {

// The caller's struct has no room for these, so they ride on the graph of the condition.
struct LoopUnderWay : TF_Graph {
  TF_Graph parent;
  TF_Graph body;
  std::vector<TF_Output> inputs;
  std::vector<TF_Output> condition_inputs;
  std::vector<TF_Output> body_inputs;
  std::vector<TF_Output> body_outputs;
};

std::unique_ptr<LoopUnderWay> TakeLoop(const TF_WhileParams* params) {
  return std::unique_ptr<LoopUnderWay>(params ? static_cast<LoopUnderWay*>(params->cond_graph)
                                              : nullptr);
}

TF_Output AddLoopVariable(GraphState& graph, size_t number, DType dtype) {
  return {graph.Add({.def = {.name = Cat("loop_variable_", number),
                             .op = "Placeholder",
                             .attrs = {{"dtype", Attr::Of(dtype)}}}}),
          0};
}

Attr MoveIntoFunction(GraphState& part, GraphState& parent, const FunctionParts& parts) {
  for (const auto& [name, function] : part.library.functions) parent.AddFunction(function);
  parent.AddFunction(MakeFunction(part, parts).def);
  parent.has_imports |= part.has_imports;
  return Attr::Of(FunctionRef{parts.name});
}

}  // namespace

TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* inputs, int count, TF_Status* status) {
  LoopUnderWay* made = Checked(status, [&] {
    Require(count > 0, "a loop needs at least one input");
    auto loop = std::make_unique<LoopUnderWay>();
    Locked(graph, [&](GraphState& state) {
      loop->parent = *graph;
      for (const TF_Output input : Items(inputs, count, "inputs")) {
        const DType dtype = state.Own(input).dtype;
        loop->condition_inputs.push_back(AddLoopVariable(*loop->state, loop->inputs.size(), dtype));
        loop->body_inputs.push_back(AddLoopVariable(*loop->body.state, loop->inputs.size(), dtype));
        loop->inputs.push_back(input);
      }
    });
    loop->body_outputs.assign(count, {nullptr, -1});
    return loop.release();
  });
  if (made == nullptr) return {};
  return {count,
          made,
          made->condition_inputs.data(),
          {nullptr, -1},
          &made->body,
          made->body_inputs.data(),
          made->body_outputs.data(),
          nullptr};
}

void TF_FinishWhile(const TF_WhileParams* params, TF_Status* status, TF_Output* outputs) {
  const std::unique_ptr<LoopUnderWay> loop = TakeLoop(params);
  Report(status, [&] {
    const auto places = Items(outputs, std::ssize(Deref(loop.get(), "the loop").inputs), "outputs");
    Require(params->cond_output.oper != nullptr, "the loop's cond_output is not set");
    Require(loop->state->Own(params->cond_output).dtype == DType::kBool,
            "the loop's cond_output must be bool");
    std::vector<DType> types;
    for (size_t i = 0; i < loop->inputs.size(); ++i) {
      Require(loop->body_outputs[i].oper != nullptr, "the loop's body_outputs[", i, "] is not set");
      types.push_back(loop->body.state->Own(loop->body_outputs[i]).dtype);
    }
    Locked(&loop->parent, [&](GraphState& graph) {
      const std::string name = graph.FreeScope(Text(params->name, "the loop's name"));
      const std::string stem =
          Cat("while_", graph.library.functions.size(), "_", std::hash<const void*>()(&graph));
      const Attr condition = MoveIntoFunction(*loop->state, graph,
                                              {.name = stem + "_cond",
                                               .inputs = loop->condition_inputs,
                                               .outputs = {&params->cond_output, 1}});
      const Attr body = MoveIntoFunction(
          *loop->body.state, graph,
          {.name = stem + "_body", .inputs = loop->body_inputs, .outputs = loop->body_outputs});
      TF_Operation* node = graph.Add(
          {.def = {.name = name,
                   .op = "While",
                   .attrs = {{"T", Attr::ListOf(types)}, {"cond", condition}, {"body", body}}},
           .inputs = loop->inputs});
      for (int i = 0; i < std::ssize(places); ++i) places[i] = {node, i};
    });
  });
}

void TF_AbortWhile(const TF_WhileParams* params) { TakeLoop(params); }

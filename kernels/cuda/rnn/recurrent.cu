#include <cmath>

#include "kernels/cuda/launch/device_code.h"
#include "kernels/cuda/rnn/cells_args.h"
#include "kernels/cuda/rnn/family.h"
#include "kernels/cuda/rnn/sequences_args.h"

namespace thaw::impl::gpu {
namespace {

THAW_DEVICE inline float GateOf(float sum) { return 1 / (1 + expf(-sum)); }

// Where the gates of one unit stand in a row, from its input gate on.
struct LstmColumns {
  explicit LstmColumns(const LstmCell& cell)
      : candidate(cell.candidate_column()),
        forget(cell.forget_column()),
        output(cell.output_column()) {}

  int64_t candidate;
  int64_t forget;
  int64_t output;
};

struct StepLstmUnit {
  THAW_DEVICE void operator()(int64_t i) const {
    const LstmCell& cell = args.cell;
    const int64_t unit = i % cell.units;
    const float* gates = args.gates + 4 * (i - unit) + unit;
    const auto sum = [&](int64_t column, const float* peephole, float state) {
      const float plain = gates[column] + args.bias[column + unit];
      return peephole != nullptr ? plain + peephole[unit] * state : plain;
    };
    const float old = args.old_state[i];
    const float input = GateOf(sum(0, cell.input_peephole, old));
    const float forget = GateOf(sum(columns.forget, cell.forget_peephole, old) + cell.forget_bias);
    const float candidate = tanhf(sum(columns.candidate, nullptr, 0));
    float state = forget * old + input * candidate;
    if (cell.clip > 0 && fabsf(state) > cell.clip) state = copysignf(cell.clip, state);
    const float output = GateOf(sum(columns.output, cell.output_peephole, state));
    const float squashed = tanhf(state);
    args.values.input[i] = input;
    args.values.state[i] = state;
    args.values.forget[i] = forget;
    args.values.output[i] = output;
    args.values.candidate[i] = candidate;
    args.values.squashed_state[i] = squashed;
    args.values.hidden[i] = output * squashed;
  }
  LstmGatesArgs args;
  LstmColumns columns;
};

struct BackLstmUnit {
  THAW_DEVICE void operator()(int64_t i) const {
    const LstmCell& cell = args.cell;
    const int64_t unit = i % cell.units;
    const float input = args.values.input[i];
    const float forget = args.values.forget[i];
    const float output = args.values.output[i];
    const float candidate = args.values.candidate[i];
    const float squashed = args.values.squashed_state[i];
    const float old = args.old_state[i];
    float d_hidden = args.hidden_grad[i];
    if (args.carried_hidden_grad != nullptr) d_hidden += args.carried_hidden_grad[i];

    const float d_output = output * (1 - output) * d_hidden * squashed;
    float d_state = (1 - squashed * squashed) * d_hidden * output +
                    (args.carried_state_grad[i] + args.state_grad[i]);
    if (args.peephole_grads != nullptr) d_state += d_output * cell.output_peephole[unit];
    const float d_input = input * (1 - input) * d_state * candidate;
    const float d_forget = forget * (1 - forget) * d_state * old;
    float* d_gates = args.gate_grads + 4 * (i - unit) + unit;
    d_gates[0] = d_input;
    d_gates[columns.candidate] = (1 - candidate * candidate) * d_state * input;
    d_gates[columns.forget] = d_forget;
    d_gates[columns.output] = d_output;

    float d_old = d_state * forget;
    if (args.peephole_grads != nullptr) {
      const int64_t size = args.batch * cell.units;
      d_old += d_input * cell.input_peephole[unit] + d_forget * cell.forget_peephole[unit];
      args.peephole_grads[i] += d_input * old;
      args.peephole_grads[size + i] += d_forget * old;
      args.peephole_grads[2 * size + i] += d_output * args.values.state[i];
    }
    args.carried_state_grad[i] = d_old;
  }
  LstmGatesBackwardArgs args;
  LstmColumns columns;
};

struct StepGruUnit {
  THAW_DEVICE void operator()(int64_t i) const {
    const int64_t unit = i % args.units;
    const float old = args.old_hidden[i];
    if (args.stage == GruGatesArgs::Stage::kGates) {
      const float* gates = args.gates + 2 * (i - unit) + unit;
      const float reset = GateOf(gates[0] + args.bias[unit]);
      args.update[i] = GateOf(gates[args.units] + args.bias[args.units + unit]);
      args.reset[i] = reset;
      args.hidden[i] = reset * old;
    } else {
      const float candidate = tanhf(args.candidate[i] + args.bias[unit]);
      args.hidden[i] = args.update[i] * (old - candidate) + candidate;
      args.candidate[i] = candidate;
    }
  }
  GruGatesArgs args;
};

struct BackGruUnit {
  THAW_DEVICE void operator()(int64_t i) const {
    const float update = args.update[i];
    const float candidate = args.candidate[i];
    const float d_hidden = args.hidden_grad[i];
    if (args.stage == GruGatesArgs::Stage::kCandidate) {
      args.candidate_grad[i] = d_hidden * (1 - update) * (1 - candidate * candidate);
      return;
    }
    const float reset = args.reset[i];
    const float old = args.old_hidden[i];
    const float d_product = args.old_hidden_grad[i];
    float* d_gates = args.gate_grads + 2 * i - i % args.units;
    d_gates[0] = d_product * old * reset * (1 - reset);
    d_gates[args.units] = d_hidden * (old - candidate) * update * (1 - update);
    args.old_hidden_grad[i] = d_product * reset + d_hidden * update;
  }
  GruGatesBackwardArgs args;
};

template <typename Word>
struct ReplacePaddingWord {
  THAW_DEVICE void operator()(int64_t i) const {
    using Rows = ReplacePaddingArgs::Rows;
    const int64_t row = i / words;
    const bool is_batch_major = args.order == Rows::kBatchMajor;
    const int64_t inner = is_batch_major ? args.steps : args.batch;
    const int64_t step = is_batch_major ? row % inner : row / inner;
    const int32_t length = args.lengths[is_batch_major ? row / inner : row % inner];
    const bool is_real = (args.order == Rows::kStates ? 0 : step) < length;
    const void* from = is_real ? args.input : args.replacement;
    if (from == args.output) return;
    static_cast<Word*>(args.output)[i] =
        from != nullptr ? static_cast<const Word*>(from)[i] : Word{};
  }
  ReplacePaddingArgs args;
  int64_t words;  // In a row.
};

template <typename T>
struct ReserveHeaderElement {
  THAW_DEVICE T Wanted(int64_t i) const {
    if (i == 0) return args.mark;
    if (i <= args.digits) return static_cast<T>((args.fingerprint >> (4 * (i - 1))) & 0xF);
    const int64_t sample = i - 1 - args.digits;
    if (sample >= args.samples) return 0;
    return Load<T>(args.input, args.input_dtype, args.input_size * sample / args.samples);
  }

  THAW_DEVICE void operator()(int64_t i) const {
    const T wanted = Wanted(i);
    if (!args.is_check) return Store(args.header, args.dtype, i, wanted);
    const T found = Load<T>(args.header, args.dtype, i);
    if (found != wanted && !(std::isnan(found) && std::isnan(wanted))) Raise(args.fault);
  }
  ReserveHeaderArgs args;
};

void LstmGates(const LstmGatesArgs& args, Queue& queue) {
  queue.ForEach(args.batch * args.cell.units, StepLstmUnit{args, LstmColumns(args.cell)});
}

void LstmGatesBackward(const LstmGatesBackwardArgs& args, Queue& queue) {
  queue.ForEach(args.batch * args.cell.units, BackLstmUnit{args, LstmColumns(args.cell)});
}

void GruGates(const GruGatesArgs& args, Queue& queue) {
  queue.ForEach(args.batch * args.units, StepGruUnit{args});
}

void GruGatesBackward(const GruGatesBackwardArgs& args, Queue& queue) {
  queue.ForEach(args.batch * args.units, BackGruUnit{args});
}

void ReplacePadding(const ReplacePaddingArgs& args, Queue& queue) {
  // The lowest bit that is set in any of these is the widest word that suits them all.
  uintptr_t bits = sizeof(Bits128) | args.row_bytes;
  for (const void* address :
       {args.input, args.replacement, static_cast<const void*>(args.output)}) {
    bits |= reinterpret_cast<uintptr_t>(address);
  }
  ForWidth(bits & -bits, queue, [&]<typename Word>() {
    const int64_t words = args.row_bytes / sizeof(Word);
    queue.ForEach(args.rows * words, ReplacePaddingWord<Word>{args, words});
  });
}

void ReserveHeader(const ReserveHeaderArgs& args, Queue& queue) {
  ForComputeType<kWideFloats>(args.dtype, queue, [&]<typename T>() {
    queue.ForEach(args.size, ReserveHeaderElement<T>{args});
  });
}

}  // namespace

void AddRnnRoutines(RoutineTable& table) {
  table.Add(LstmGates);
  table.Add(LstmGatesBackward);
  table.Add(GruGates);
  table.Add(GruGatesBackward);
  table.Add(ReplacePadding);
  table.Add(ReserveHeader);
}

}  // namespace thaw::impl::gpu

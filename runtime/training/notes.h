// What a run of training says about itself as it starts.
#ifndef THAW_RUNTIME_TRAINING_NOTES_H_
#define THAW_RUNTIME_TRAINING_NOTES_H_

#include "runtime/training/trainer.h"

namespace thaw::impl {

void NoteWeights(const StepGraph& graph, const TrainingConsole& console);
// After the first step of several ranks.
void NoteExchange(const Trainer& trainer, int ranks, const TrainingConsole& console);

}  // namespace thaw::impl

#endif  // THAW_RUNTIME_TRAINING_NOTES_H_

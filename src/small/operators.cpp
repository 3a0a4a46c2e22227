// The tables of CPU operators that the small library lacks: on these SoCs they are too slow to use.
#include "emulator/operators.h"

namespace outcrop::emulator {

OperatorTable convolution_operators() { return {}; }
OperatorTable generating_operators() { return {}; }
OperatorTable matrix_operators() { return {}; }
OperatorTable recurrent_operators() { return {}; }
OperatorTable sampling_operators() { return {}; }

}  // namespace outcrop::emulator

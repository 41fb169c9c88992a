#include "tests/emulator/emulator.h"

#include "kernels/network/stage_mma.cu" // NOLINT(bugprone-suspicious-include)

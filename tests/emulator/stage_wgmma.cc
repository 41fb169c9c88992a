#include "tests/emulator/emulator.h"

#include "kernels/network/stage_wgmma.cu" // NOLINT(bugprone-suspicious-include)

#include "peak.h"

#include <cleave/operator.cuh>

extern "C" cleave_status higher_cuda(const cleave_call *call) {
    return cleave_cuda_combine<sample, higher>(call);
}

// The functions of kernels.rs, which documents them. Each status is zero after success.
#pragma once

#include <cstddef>

struct Heat;

extern "C" {
Heat* heat_attach(const char* backend, double* u, std::size_t nx, std::size_t ny);
int heat_step(Heat* heat, double rate, void* stream);
int heat_detach(Heat* heat);
}

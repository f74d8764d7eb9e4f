//! Seeded random OpenCL C kernels for differential tests.

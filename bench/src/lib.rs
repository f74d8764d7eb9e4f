//! Benchmarks beside other OpenCL platforms.

//! Runs conformance suites on any OpenCL platform.

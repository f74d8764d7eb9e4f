//! The built-in functions of OpenCL C, as bitcode.

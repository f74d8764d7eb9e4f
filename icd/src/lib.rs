//! The OpenCL platform. `api` validates and converts; `runtime` holds the objects.

mod api;
mod error;
mod handle;
mod runtime;
mod tools;

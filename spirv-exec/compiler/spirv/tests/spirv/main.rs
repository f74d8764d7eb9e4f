//! The translator's output, judged by LLVM's verifier and by its optimiser.

mod damage;
mod modules;
mod tools;
mod values;

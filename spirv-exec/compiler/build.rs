//! The process starts at a user's first build, so it is linked to start quickly.

fn main() {
    // At a fixed address, LLVM's tables need no relocation, and their pages stay shared and mostly untouched.
    println!("cargo::rustc-link-arg-bins=-no-pie");
}

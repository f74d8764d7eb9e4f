fn main() {
    // Our threads outlive any `dlclose`, so their code must stay mapped.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}

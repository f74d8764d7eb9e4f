//! Does what a program does: opens the ICD loader, looks for the platform, and runs a kernel.

use super::{Diagnosis, problem};
use softwarp_icd_probe::{ITEMS, Loader};

pub fn check() -> Vec<Diagnosis> {
    let loader = match Loader::open() {
        Ok(loader) => loader,
        Err(error) => {
            let help = "install one, such as the package ocl-icd-libopencl1";
            return vec![problem(format!("there is no ICD loader: {error}"), help)];
        }
    };
    let platforms = loader.platforms().unwrap_or_default();
    let names: Vec<_> = platforms.iter().map(|platform| platform.name.as_str()).collect();
    let listed = format!("the loader lists {}", if names.is_empty() { "no platform".into() } else { names.join(", ") });
    let Some(platform) = platforms.iter().find(|platform| platform.name == "Softwarp") else {
        let help = "see above; `softwarp run -- softwarp doctor` tries the platform without its registration";
        return vec![problem(listed, help)];
    };
    let outcome = match platform.run_kernel() {
        Ok(()) => Diagnosis::Good(format!("a kernel was built and gave the right result in {ITEMS} work-items")),
        Err(error) => problem(format!("a kernel does not run: {error}"), "SOFTWARP_LOG=debug shows each step"),
    };
    vec![Diagnosis::Good(listed), outcome]
}

//! The settings, the parts that they lead to, and the variables of SYCL runtimes.

use super::{Finding, note, problem};
use softwarp_engine::settings::{SETTINGS, Setting};
use softwarp_engine::{Engine, Settings, profile};
use std::env;

pub fn settings() -> Vec<Finding> {
    let engine = match Settings::from_env().and_then(Engine::new) {
        Ok(engine) => engine,
        Err(error) => {
            return vec![problem(error.to_string(), "correct or unset the variable; until then there is no device")];
        }
    };
    let (profile, threads, isa) = (&engine.profile().name, engine.threads(), engine.isa());
    let compiler = engine.compiler_path().display();
    vec![
        Finding::Good(format!("device profile `{profile}`, {isa}, threads: {threads}")),
        match engine.compiler_path().is_file() {
            true => Finding::Good(format!("the compiler process is {compiler}")),
            false if engine.settings().compiler.is_some() => {
                problem(format!("the compiler process {compiler} is missing"), "correct or unset SOFTWARP_COMPILER")
            }
            false => problem(format!("the compiler process {compiler} is missing"), "install Softwarp again"),
        },
        match engine.probe_cache() {
            Some((folder, Ok(()))) => Finding::Good(format!("the cache is in {}", folder.display())),
            Some((folder, Err(error))) => note(
                format!(
                    "the cache in {} cannot be written, so every run compiles its kernels: {error}",
                    folder.display()
                ),
                "set SOFTWARP_CACHE_DIR to a folder of your own",
            ),
            None => note(
                "there is no cache, so every run compiles its kernels",
                "set SOFTWARP_CACHE_DIR, and leave SOFTWARP_CACHE on",
            ),
        },
    ]
}

pub fn unknown_variables() -> Vec<Finding> {
    let known: Vec<_> = SETTINGS.iter().map(Setting::variable).collect();
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let unknown = names.filter(|name| name.starts_with("SOFTWARP_") && !known.contains(name));
    let describe = |name: String| {
        let nearest = profile::nearest(&name, &known).cloned().unwrap_or_default();
        note(format!("{name} is not a setting"), format!("the nearest is {nearest}"))
    };
    unknown.map(describe).collect()
}

pub fn sycl() -> Vec<Finding> {
    const HELP: &str = "start SYCL programs with `softwarp run -- CMD`, or export SYCL_DEVICE_ALLOWLIST=''";
    let allow_list = match env::var("SYCL_DEVICE_ALLOWLIST") {
        Ok(list) if list.is_empty() => Finding::Good("DPC++'s allow-list is open".into()),
        Ok(list) => note(format!("DPC++ shows only the devices of SYCL_DEVICE_ALLOWLIST=`{list}`"), HELP),
        Err(_) => note("DPC++ hides other vendors' devices, this one too, while SYCL_DEVICE_ALLOWLIST is unset", HELP),
    };
    let takes_opencl =
        |term: &str| ["opencl", "*"].iter().any(|backend| term.trim().to_lowercase().starts_with(backend));
    let selector = env::var("ONEAPI_DEVICE_SELECTOR").ok().filter(|selector| !selector.split(';').any(takes_opencl));
    let selector = selector
        .map(|selector| note(format!("ONEAPI_DEVICE_SELECTOR=`{selector}` hides OpenCL from DPC++"), "unset it"));
    [allow_list].into_iter().chain(selector).collect()
}

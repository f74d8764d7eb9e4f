use crate::{build_with, settings};
use softwarp_engine::{Engine, Settings};
use std::time::Duration;

/// Macros that double their text at each of 40 levels.
fn bomb() -> String {
    let levels: String = (0..40).map(|level| format!("#define M{} M{level} M{level}\n", level + 1)).collect();
    format!("#define M0 1,\n{levels}constant int table[] = {{ M40 }};")
}

#[test]
fn a_build_past_a_limit_fails_alone_and_names_it() {
    let cases = [
        (Settings { build_memory: 640 << 20, ..settings() }, bomb(), "SOFTWARP_BUILD_MEMORY"),
        (Settings { build_timeout: Duration::from_secs(2), ..settings() }, bomb(), "SOFTWARP_BUILD_TIMEOUT"),
        (settings(), " ".repeat((256 << 20) + 1), "the limit is 256 MiB"),
    ];
    for (settings, source, reason) in cases {
        let engine = Engine::new(settings).unwrap();
        let error = build_with(&engine, &source, "").err().unwrap().to_string();
        assert!(error.contains(reason), "{error}");
        assert_eq!(build_with(&engine, "kernel void k() {}", "").unwrap().kernels().len(), 1);
    }
}

//! The loader against objects from the system's C compiler.

use super::*;

fn load(source: &str, flags: &[&str]) -> Result<Loaded> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("test.c"), source).unwrap();
    let mut compile = std::process::Command::new("cc");
    compile.args(["-c", "-O1", "-fPIC", "-fno-builtin", "-fno-stack-protector", "-w", "test.c"]).args(flags);
    assert!(compile.current_dir(&folder).status().unwrap().success());
    Loaded::new(&std::fs::read(folder.path().join("test.o")).unwrap())
}

#[test]
fn tables_and_runtime_calls_are_linked() {
    let source = r#"
        float fmaf(float, float, float); double floor(double); void *memcpy(void *, const void *, unsigned long);
        static const char *const words[] = {"zero", "one", "two"};
        const float factors[] = {1.5f, 2.5f, 3.5f};
        unsigned softwarp_entry(void *launch, void *worker, unsigned long first, unsigned long count) {
            char word[4];
            memcpy(word, words[first], count);
            return 1000 * floor(fmaf(factors[first], 3, 0.25f)) + word[1];
        }"#;
    for flags in [&[][..], &["-fno-plt", "-ffunction-sections", "-g"]] {
        let loaded = load(source, flags).unwrap();
        // SAFETY: the function reads neither pointer.
        let result = unsafe { loaded.entry()(std::ptr::null(), std::ptr::null_mut(), 2, 3) };
        assert_eq!(result, 10_000 + u32::from(b'w'));
    }
}

#[test]
fn what_cannot_run_is_refused_with_the_reason() {
    for (source, reason) in [
        (
            "int getpid(void); int softwarp_entry(void) { return getpid(); }",
            "it calls `getpid`, which the device lacks",
        ),
        ("int count = 1; int softwarp_entry(void) { return count++; }", "it has writable data in .data"),
        ("int other(void) { return 0; }", "it has no entry"),
    ] {
        assert_eq!(load(source, &[]).err().unwrap().to_string(), reason);
    }
    assert!(Loaded::new(b"not an object").is_err());
}

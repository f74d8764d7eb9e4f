//! Suites made of shell scripts, whose tests do what their names say.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use flate2::write::GzEncoder;
use tempfile::TempDir;

const HARNESS: &str = r#"
for test; do :; done
report() { printf '{"cmd": "mock", "results": {"%s": "%s"}}' "$test" "$1" > "$CL_CONFORMANCE_RESULTS_FILENAME"; }
echo "$* vendors=$OCL_ICD_VENDORS" >> "$MOCK/calls"
case $test in
  *fails) printf 'ERROR: 1 < 2 & \033[31m\377\n'; report fail; exit 1;;
  *skips) echo "PASSED test."; report skip;;
  *gives_up) printf '%s\n' "$test..." "No images. Skipping test." "$test passed" 1 2 3; report pass;;
  *omits_a_part) printf '%s\n' "$test..." int long float "No double. Skipping test." "$test passed"; report pass;;
  *crashes) report pass; kill -SEGV $$;;
  *exits_badly) report pass; exit 3;;
  *says_nothing) ;;
  *hangs) [ -e "$MOCK/mended" ] || { sleep 600 & echo $! > "$MOCK/sleeper"; wait; }; report pass;;
  *meets_*) touch "$MOCK/$test"; until [ -e "$MOCK/meets_a" -a -e "$MOCK/meets_b" ]; do sleep 0.01; done; report pass;;
  *) report pass;;
esac
"#;

const SPIR: &str = r#"
case $1 in
  api) echo "PASSED 2 of 2 tests.";;
  api_double) printf 'a... Skipped. (no fp64)\nb... Skipped. (no fp64)\nPASSED 2 of 2 tests.\n';;
  basic) printf 'a... Skipped. (no images)\nPASSED 2 of 2 tests.\n';;
  half) echo "FAILED 1 of 1 test suites."; exit 1;;
esac
echo "PASSED 1 of 1 test suites."
"#;

pub struct Mock {
    folder: TempDir,
}

pub struct Finished {
    pub code: i32,
    pub out: String,
    pub errors: String,
}

impl Mock {
    pub fn new() -> Self {
        Self { folder: tempfile::Builder::new().prefix("mock suité ").tempdir().unwrap() }
    }

    /// A CTS whose suite `basic` has these tests.
    pub fn basic(tests: &str) -> Self {
        Self::new().with_harness("basic/test_basic", tests)
    }

    pub fn with_harness(self, program: &str, tests: &str) -> Self {
        self.listing_script(program, tests, HARNESS);
        self
    }

    pub fn with_spir(self) -> Self {
        self.listing_script("spir/test_spir", "api api_double basic conversions half", SPIR);
        for archive in ["api", "basic", "half"] {
            self.write(&format!("cts/test_conformance/spir/{archive}.zip"), "");
        }
        self
    }

    /// Each test is a name and the shell commands that its file holds.
    pub fn with_piglit(self, tests: &[(&str, &str)]) -> Self {
        let mut list = String::from(r#"<PiglitTestList><Test type="cl" name="api@with arguments">"#);
        list += r#"<option name="command" value="['cl-api', 'pass']" /></Test>"#;
        for (name, commands) in tests {
            self.write(&format!("piglit/tests/{name}.cl"), commands);
            list +=
                &format!(r#"<Test name="program@{name}"><option name="filename" value="'tests/{name}.cl'"/></Test>"#);
        }
        let mut packed = GzEncoder::new(Vec::new(), Default::default());
        write!(packed, "{list}</PiglitTestList>").unwrap();
        self.write("piglit/tests/cl.xml.gz", packed.finish().unwrap());
        let say = r#"say() { echo "PIGLIT: {\"result\": \"$1\" }"; }"#;
        self.script("piglit/bin/cl-api", &format!("{say}\nsay $1"));
        self.script("piglit/bin/cl-program-tester", &format!("{say}\n. \"$1\""));
        self
    }

    fn listing_script(&self, program: &str, tests: &str, body: &str) {
        let list = format!(r#"[ "$1" = --list ] && exec printf '\t%s\n' {tests}"#);
        self.script(&format!("cts/test_conformance/{program}"), &format!("{list}\n{body}"));
    }

    /// Installed by another process: a file that we had open while another thread forked could not be run.
    pub fn script(&self, path: &str, body: &str) {
        self.write("script", format!("#!/bin/sh\n{body}\n"));
        assert!(
            Command::new("install").arg("-D").args([self.path("script"), self.path(path)]).status().unwrap().success()
        );
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    /// The arguments of the harness's runs since the last call.
    pub fn take_calls(&self) -> Vec<String> {
        let calls = self.read("calls").lines().map(|line| line.trim_end_matches(" vendors=").into()).collect();
        self.write("calls", "");
        calls
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_softwarp-conformance"));
        command.args(arguments.split_whitespace()).current_dir(self.path(""));
        command.env("MOCK", self.path("")).env_remove("OCL_ICD_VENDORS");
        command
    }

    pub fn run(&self, arguments: &str) -> Finished {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Finished { code: output.status.code().unwrap(), out: text(output.stdout), errors: text(output.stderr) }
    }

    /// `test=status` for each line of the journal.
    pub fn statuses(&self) -> String {
        let describe = |line: &str| {
            let record: serde_json::Value = serde_json::from_str(line).unwrap();
            let test = record["name"].as_str().unwrap().rsplit('/').next().unwrap();
            format!("{test}={}", record["status"].as_str().unwrap())
        };
        self.read("conformance-results/journal.jsonl").lines().map(describe).collect::<Vec<_>>().join(" ")
    }
}

impl Finished {
    /// Passed, failed and skipped.
    pub fn totals(&self) -> Vec<u32> {
        let row = self.out.lines().find(|line| line.starts_with("| total")).expect(&self.errors);
        row.split('|').skip(2).take(3).map(|cell| cell.trim().parse().unwrap()).collect()
    }
}

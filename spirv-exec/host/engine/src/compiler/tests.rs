//! The client against shell scripts that fail as a compiler may.

use super::*;
use softwarp_abi::protocol;
use std::process::Command;
use std::time::Duration;

/// A compiler that runs `script` in a folder of its own, where `serve` answers one request with `Examined([(7, 4)])`.
fn scripted(script: &str, limit: Duration) -> (tempfile::TempDir, Compiler) {
    let folder = tempfile::tempdir().unwrap();
    let (mut asked, mut reply) = (Vec::new(), Vec::new());
    protocol::send(&mut asked, &request()).unwrap();
    protocol::send(&mut reply, &Reply::Examined(vec![(7, 4)])).unwrap();
    std::fs::write(folder.path().join("reply"), reply).unwrap();
    let serve = format!("serve() {{ head -c {} >request && test -s request && cat reply >&0; }}", asked.len());
    let text = format!("#!/bin/sh\ncd \"${{0%/*}}\"\necho $$ >>started\n{serve}\n{script}\n");
    std::fs::write(folder.path().join("script"), text).unwrap();
    // Copied by another process: a file that this one has open for writing, as others fork, cannot be run.
    assert!(Command::new("install").args(["script", FILE_NAME]).current_dir(&folder).status().unwrap().success());
    let compiler = Some(folder.path().join(FILE_NAME));
    (folder, Compiler::new(&Settings { compiler, build_timeout: limit, ..Settings::default() }, 1))
}

fn request() -> Request {
    Request::Examine(vec![1, 2, 3].into())
}

fn started(folder: &tempfile::TempDir) -> Vec<PathBuf> {
    let ids = std::fs::read_to_string(folder.path().join("started")).unwrap_or_default();
    ids.lines().map(|id| Path::new("/proc").join(id)).collect()
}

const PATIENT: Duration = Duration::from_secs(60);

#[test]
fn a_process_is_kept_while_it_lives_and_none_is_left() {
    for (script, processes) in [("while serve; do :; done", 1), ("serve", 3)] {
        let (folder, compiler) = scripted(script, PATIENT);
        assert!(started(&folder).is_empty());
        for _ in 0..3 {
            assert!(matches!(compiler.ask(&request()), Ok(Reply::Examined(constants)) if constants == [(7, 4)]));
        }
        drop(compiler);
        assert_eq!(started(&folder).len(), processes);
        assert!(processes > 1 || !started(&folder)[0].exists());
    }
}

#[test]
fn a_crash_is_reported_with_its_last_words() {
    let (_folder, compiler) = scripted("echo bad luck >&2; kill -KILL $$", PATIENT);
    let failure = compiler.ask(&request()).unwrap_err();
    assert_eq!(failure.kind, FailureKind::Resources);
    assert!(failure.log.contains("SIGKILL") && failure.log.ends_with("bad luck"), "{failure}");
}

#[test]
fn a_hung_process_is_ended() {
    let (folder, compiler) = scripted("exec sleep 100", Duration::from_millis(300));
    assert!(compiler.ask(&request()).unwrap_err().log.contains("stopped after 300ms"));
    assert!(started(&folder).iter().all(|process| !process.exists()));
}

#[test]
fn a_concurrent_build_gets_its_own_process() {
    let (_folder, compiler) =
        scripted("until [ $(wc -l <started) = 2 ]; do sleep 0.01; done; cat reply >&0; cat", PATIENT);
    std::thread::scope(|scope| {
        let builds = [(); 2].map(|()| scope.spawn(|| compiler.ask(&request())));
        assert!(builds.into_iter().all(|build| build.join().unwrap().is_ok()));
    });
}

#[test]
fn a_missing_compiler_is_named() {
    let compiler = Compiler::new(&Settings { compiler: Some("/nowhere/cc".into()), ..Settings::default() }, 1);
    assert!(compiler.ask(&request()).unwrap_err().log.contains("cannot start the compiler process /nowhere/cc"));
}

use crate::{EXAMPLE, debugger};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};

struct Editor {
    to: ChildStdin,
    from: BufReader<ChildStdout>,
}

impl Editor {
    /// Skips messages until one has this value.
    fn until(&mut self, key: &str, value: &str) -> Value {
        loop {
            let header: Vec<_> = self.from.by_ref().lines().map(Result::unwrap).take(2).collect();
            let length = header[0].strip_prefix("Content-Length: ").unwrap().parse().unwrap();
            let message: Value = serde_json::from_reader(self.from.by_ref().take(length)).unwrap();
            if message[key] == value {
                assert_ne!(message["success"], false, "{message}");
                return message["body"].clone();
            }
        }
    }

    fn ask(&mut self, command: &str, arguments: Value) -> Value {
        let text = json!({"seq": 1, "type": "request", "command": command, "arguments": arguments}).to_string();
        write!(self.to, "Content-Length: {}\r\n\r\n{text}", text.len()).unwrap();
        self.until("command", command)
    }

    /// The variable or member of this name.
    fn part(&mut self, whole: &Value, name: &str) -> Value {
        let parts = self.ask("variables", json!({"variablesReference": whole["variablesReference"]}));
        parts["variables"].as_array().unwrap().iter().find(|part| part["name"] == name).unwrap().clone()
    }
}

#[test]
fn an_editor_stops_steps_and_looks() {
    let mut adapter = debugger()
        .args(["--adapter", "--", EXAMPLE, "64"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut editor = Editor { to: adapter.stdin.take().unwrap(), from: BufReader::new(adapter.stdout.take().unwrap()) };
    let source = json!({"path": concat!(env!("CARGO_MANIFEST_DIR"), "/debugging/collatz.cl")});
    editor.ask("initialize", json!({}));
    editor.until("event", "initialized");
    editor.ask("launch", json!({}));
    editor.ask(
        "setBreakpoints",
        json!({"source": source, "breakpoints": [{"line": 14, "condition": "item 26 if n > 50"}]}),
    );
    editor.ask("configurationDone", json!({}));
    assert_eq!(editor.until("event", "stopped")["reason"], "breakpoint");
    assert_eq!(editor.ask("threads", json!({}))["threads"][0]["name"], "work-item 26");

    editor.ask("stepIn", json!({"threadId": 1}));
    assert_eq!(editor.until("event", "stopped")["reason"], "step");
    let frames = editor.ask("stackTrace", json!({"threadId": 1}))["stackFrames"].clone();
    assert_eq!(
        (&frames[0]["name"], &frames[1]["line"], &frames[1]["source"]),
        (&json!("successor"), &json!(14), &source)
    );
    let locals = editor.ask("scopes", json!({"frameId": 1}))["scopes"][0].clone();
    let walk = editor.part(&locals, "walk");
    let span = editor.part(&walk, "span");
    assert_eq!(editor.part(&span, "[1]")["value"], "82.0");
    assert_eq!(editor.ask("evaluate", json!({"frameId": 0, "expression": "n / 2"}))["result"], "41");

    editor.ask("setBreakpoints", json!({"source": source, "breakpoints": []}));
    editor.ask("continue", json!({"threadId": 1}));
    assert_eq!(editor.until("event", "output")["output"], "every total is right\n");
    assert_eq!(editor.until("event", "exited")["exitCode"], 0);
    editor.ask("disconnect", json!({}));
    assert!(adapter.wait().unwrap().success());
}

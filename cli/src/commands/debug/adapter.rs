//! The Debug Adapter Protocol. The editor sees one thread, which is the selected work-item.

use super::console::split_clauses;
use super::debuggee::{Debuggee, Event, POLL};
use super::report;
use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use softwarp_debugger::protocol::{
    Answer, Breakpoint, Frame, Motion, PROGRAM_SOURCE, Place, Question, Reason, Request, Shown, Stop, describe_id,
};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long the program's last output is waited for; its children may keep the pipe open.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

struct Adapter {
    command: Option<Command>,
    debuggee: Option<Debuggee>,
    output: Option<JoinHandle<()>>,
    breakpoints: Vec<Breakpoint>,
    numbers: u32,
    stop: Option<Stop>,
    /// What each `variablesReference`, less one, asks of which frame.
    references: Vec<(usize, Question)>,
    /// The text of each `sourceReference`, less one.
    sources: Vec<String>,
}

pub fn serve(command: Command) -> Result<ExitCode> {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        std::iter::from_fn(|| read(&mut io::stdin().lock())).try_for_each(|request| sender.send(request))
    });
    let (breakpoints, references, sources) = Default::default();
    let mut adapter = Adapter {
        command: Some(command),
        debuggee: None,
        output: None,
        breakpoints,
        numbers: 0,
        stop: None,
        references,
        sources,
    };
    loop {
        match requests.recv_timeout(POLL) {
            Ok(request) if adapter.respond(&request)? => {}
            Err(RecvTimeoutError::Timeout) => adapter.poll()?,
            _ => return Ok(ExitCode::SUCCESS),
        }
    }
}

fn read(input: &mut impl BufRead) -> Option<Value> {
    let headers: Vec<_> = input.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = headers.iter().find_map(|header| header.strip_prefix("Content-Length:")?.trim().parse().ok())?;
    serde_json::from_reader(input.take(length)).ok()
}

fn write(mut message: Value) -> io::Result<()> {
    static SEQUENCE: AtomicU64 = AtomicU64::new(1);
    let mut out = io::stdout().lock();
    message["seq"] = SEQUENCE.fetch_add(1, Relaxed).into();
    let text = message.to_string();
    write!(out, "Content-Length: {}\r\n\r\n{text}", text.len()).and_then(|()| out.flush())
}

fn announce(event: &str, body: Value) -> io::Result<()> {
    write(json!({"type": "event", "event": event, "body": body}))
}

impl Adapter {
    /// Says whether the session goes on.
    fn respond(&mut self, request: &Value) -> Result<bool> {
        let command = request["command"].as_str().unwrap_or_default();
        // Held so that what a resumed program prints cannot overtake the response.
        let _output = io::stdout().lock();
        let mut response = match self.handle(command, &request["arguments"]) {
            Ok(body) => json!({"success": true, "body": body}),
            Err(error) => json!({"success": false, "message": format!("{error:#}")}),
        };
        (response["type"], response["command"]) = ("response".into(), command.into());
        response["request_seq"] = request["seq"].clone();
        write(response)?;
        if command == "initialize" {
            announce("initialized", json!({}))?;
        }
        Ok(command != "disconnect")
    }

    fn handle(&mut self, command: &str, arguments: &Value) -> Result<Value> {
        let number = |name: &str| arguments[name].as_u64().unwrap_or(0) as usize;
        match command {
            "initialize" => Ok(json!({
                "supportsConfigurationDoneRequest": true, "supportsConditionalBreakpoints": true,
                "supportsFunctionBreakpoints": true, "supportsEvaluateForHovers": true,
            })),
            "launch" | "setExceptionBreakpoints" | "disconnect" => Ok(json!({})),
            "setBreakpoints" | "setFunctionBreakpoints" => self.set_breakpoints(arguments),
            "configurationDone" => self.start(),
            "threads" => {
                let name =
                    self.stop.as_ref().map(|stop| format!("work-item {}", describe_id(stop.item, stop.dimensions)));
                Ok(json!({"threads": [{"id": 1, "name": name.unwrap_or("kernels".into())}]}))
            }
            "continue" => self.resume(Motion::Continue),
            "stepIn" => self.resume(Motion::Step),
            "next" => self.resume(Motion::Next { frame: 0 }),
            "stepOut" => self.resume(Motion::Finish { frame: 0 }),
            "stackTrace" => self.stack(),
            "source" => Ok(
                json!({"content": self.sources.get(number("sourceReference").wrapping_sub(1)).context("no such source")?}),
            ),
            "scopes" => {
                let reference = self.refer(number("frameId"), Question::Variables);
                Ok(json!({"scopes": [{"name": "Locals", "variablesReference": reference, "expensive": false}]}))
            }
            "variables" => self.variables(number("variablesReference")),
            "evaluate" => self.evaluate(number("frameId"), arguments["expression"].as_str().unwrap_or_default()),
            _ => bail!("`{command}` is not supported"),
        }
    }

    /// Replaces those of one source, or those on functions. A condition may start with `item ID`.
    fn set_breakpoints(&mut self, arguments: &Value) -> Result<Value> {
        let source = &arguments["source"];
        let file = source["path"].as_str().or(source.is_object().then_some(PROGRAM_SOURCE)).map(String::from);
        self.breakpoints.retain(|old| match &old.place {
            Place::Line { file: other, .. } => *other != file,
            _ => file.is_some(),
        });
        let mut results = Vec::new();
        for wanted in arguments["breakpoints"].as_array().into_iter().flatten() {
            let place = match wanted["line"].as_u64() {
                Some(line) => Place::Line { file: file.clone(), line: line as u32 },
                None => Place::Function(wanted["name"].as_str().unwrap_or_default().into()),
            };
            let text = wanted["condition"].as_str().unwrap_or_default().trim();
            let clauses = if text.is_empty() || text.starts_with("item ") { text.into() } else { format!("if {text}") };
            self.numbers += 1;
            results.push(match split_clauses(&clauses) {
                Ok((_, item, condition)) => {
                    self.breakpoints.push(Breakpoint { number: self.numbers, place, item, condition });
                    json!({"id": self.numbers, "verified": true})
                }
                Err(error) => json!({"id": self.numbers, "verified": false, "message": error.to_string()}),
            });
        }
        self.debuggee.iter().for_each(|debuggee| debuggee.set_breakpoints(self.breakpoints.clone()));
        Ok(json!({"breakpoints": results}))
    }

    fn start(&mut self) -> Result<Value> {
        let (mut command, (reader, writer)) =
            (self.command.take().context("the program has been started")?, io::pipe()?);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        self.debuggee = Some(Debuggee::start(&mut command, self.breakpoints.clone())?);
        self.output = Some(thread::spawn(move || {
            for line in BufReader::new(reader).split(b'\n').map_while(Result::ok) {
                // An editor that has gone is noticed on its requests.
                let _ =
                    announce("output", json!({"category": "stdout", "output": String::from_utf8_lossy(&line) + "\n"}));
            }
        }));
        Ok(json!({}))
    }

    fn poll(&mut self) -> Result<()> {
        match self.debuggee.as_mut().map(Debuggee::poll).transpose()?.flatten() {
            Some(Event::Stopped(stop)) => {
                let (reason, hit) = match stop.reason {
                    Reason::Breakpoint(number) | Reason::Watchpoint(number) => ("breakpoint", vec![number]),
                    Reason::Step => ("step", vec![]),
                    Reason::Fault => ("exception", vec![]),
                };
                announce(
                    "stopped",
                    json!({"reason": reason, "threadId": 1, "hitBreakpointIds": hit, "text": stop.note.as_deref().unwrap_or_default()}),
                )?;
                self.stop = Some(*stop);
            }
            Some(Event::Exited(status)) => {
                let since = Instant::now();
                while self.output.as_ref().is_some_and(|output| !output.is_finished()) && since.elapsed() < LAST_OUTPUT
                {
                    thread::sleep(POLL);
                }
                (self.debuggee, self.stop) = (None, None);
                announce("exited", json!({"exitCode": status}))?;
                announce("terminated", json!({}))?;
            }
            None => {}
        }
        Ok(())
    }

    fn stopped(&mut self) -> Result<&mut Debuggee> {
        self.debuggee.as_mut().context("the program is not running")
    }

    fn resume(&mut self, motion: Motion) -> Result<Value> {
        self.stopped()?.resume(motion)?;
        (self.stop, self.references) = (None, Vec::new());
        Ok(json!({}))
    }

    fn stack(&mut self) -> Result<Value> {
        let Answer::Frames(frames) = self.stopped()?.request(&Request::Frames)? else { bail!("no frames") };
        let describe = |(id, frame): (usize, &Frame)| json!({"id": id, "name": frame.function, "line": frame.line, "column": 1, "source": self.source(id, &frame.file)});
        Ok(json!({"stackFrames": frames.iter().enumerate().map(describe).collect::<Vec<_>>()}))
    }

    /// A file where there is one with this text, so that the editor stays in the user's own buffer.
    fn source(&mut self, frame: usize, file: &str) -> Value {
        let Ok(Answer::Source(text)) = self.stopped().and_then(|debuggee| debuggee.ask(frame, Question::Source)) else {
            return json!({"name": file});
        };
        let marked = self
            .breakpoints
            .iter()
            .filter_map(|it| if let Place::Line { file, .. } = &it.place { file.as_deref() } else { None });
        let has_the_text = |path: &&str| {
            std::fs::read_to_string(path).is_ok_and(|own| own.trim_end().lines().eq(text.trim_end().lines()))
        };
        if let Some(path) =
            [file].into_iter().chain(marked).find(has_the_text).and_then(|path| std::path::absolute(path).ok())
        {
            return json!({"path": path.to_string_lossy()});
        }
        if !self.sources.contains(&text) {
            self.sources.push(text.clone());
        }
        json!({"name": file, "sourceReference": self.sources.iter().position(|known| *known == text).map(|index| index + 1)})
    }

    fn refer(&mut self, frame: usize, question: Question) -> usize {
        self.references.push((frame, question));
        self.references.len()
    }

    fn variables(&mut self, reference: usize) -> Result<Value> {
        let (frame, question) =
            self.references.get(reference.wrapping_sub(1)).cloned().context("the reference is stale")?;
        let Answer::Values(values) = self.stopped()?.ask(frame, question)? else { bail!("no values") };
        Ok(json!({"variables": values.into_iter().map(|shown| self.variable(frame, shown)).collect::<Vec<_>>()}))
    }

    fn variable(&mut self, frame: usize, Shown { name, ty, value, parts }: Shown) -> Value {
        let reference = parts.map_or(0, |whole| self.refer(frame, Question::Members(whole)));
        json!({"name": name, "type": ty, "value": value, "result": value, "variablesReference": reference})
    }

    /// An expression, or `lanes EXPR`.
    fn evaluate(&mut self, frame: usize, text: &str) -> Result<Value> {
        let question =
            text.strip_prefix("lanes ").map_or(Question::Value(text.into()), |rest| Question::Lanes(Some(rest.into())));
        match self.stopped()?.ask(frame, question)? {
            Answer::Values(mut values) => Ok(self.variable(frame, values.pop().context("no value")?)),
            answer => Ok(
                json!({"result": report::answer(&answer, self.stop.as_ref().context("no stop")?), "variablesReference": 0}),
            ),
        }
    }
}

use crate::User;

#[test]
fn calls_go_to_standard_error_with_reasons() {
    let outcome = User::new().softwarp(&["trace", "--", "clinfo", "--list"]);
    outcome.expect(0, &["param_name=CL_DEVICE_NAME", r#"= CL_SUCCESS -> "Softwarp virtual GPU""#]);
    assert_eq!(outcome.stdout.lines().count(), 2);
}

#[test]
fn files_start_empty_and_cover_child_processes() {
    let user = User::new();
    let files = ["trace", "--trace", "calls", "--timeline", "time.json", "--"];
    for (script, processes) in [("cd /; clinfo --list & clinfo --list; wait", 2), ("true", 0)] {
        assert_eq!(user.softwarp(&[&files[..], &["sh", "-c", script]].concat()).expect(0, &[]).stderr, "");
        let read = |name| std::fs::read_to_string(user.path(name)).unwrap();
        let events: Vec<serde_json::Value> = serde_json::from_str(&read("time.json")).unwrap();
        assert_eq!(events.len(), read("calls").lines().count());
        let ids: std::collections::HashSet<_> = events.iter().map(|event| event["pid"].as_u64()).collect();
        assert_eq!(ids.len(), processes);
    }
    user.softwarp(&["trace", "--timeline", "no/folder", "--", "true"]).expect(1, &["cannot write", "no/folder"]);
}

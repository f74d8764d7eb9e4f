use softwarp_engine::settings::SETTINGS;

/// `UPDATE_DOCS=1` writes the table instead.
#[test]
fn the_manual_has_the_table_of_settings() {
    const HEAD: &str = "| option | variable | default | meaning |\n| --- | --- | --- | --- |\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/settings.md");
    let rows = SETTINGS.iter().map(|setting| {
        let option = format!("--{} {}", setting.option(), setting.value_name.replace('|', "\\|"));
        format!("| `{option}` | `{}` | {} | {} |\n", setting.variable(), setting.default, setting.help())
    });
    let page = std::fs::read_to_string(path).unwrap();
    let (before, rest) = page.split_once(HEAD).unwrap();
    let expected = format!("{before}{HEAD}{}\n{}", rows.collect::<String>(), rest.split_once("\n\n").unwrap().1);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &expected).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == expected;
    assert!(is_current, "run `UPDATE_DOCS=1 cargo test -p softwarp-engine --test engine manual`");
}

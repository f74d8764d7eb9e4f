//! One web page that holds its style, its script and the reports.

use super::report::Report;

pub fn render(report: &Report, earlier: Option<&Report>) -> serde_json::Result<String> {
    // Without a `<`, no text of the program's can end the element that holds it. The script only ever shows it as text.
    let data = serde_json::to_string(&(report, earlier))?.replace('<', "\\u003c");
    Ok(format!(
        include_str!("page/page.html"),
        style = include_str!("page/style.css"),
        pictures = include_str!("page/pictures.js"),
        panes = include_str!("page/panes.js"),
        data = data,
    ))
}

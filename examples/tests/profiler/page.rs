//! The web page, in headless Chromium. `CHROMIUM` names the browser if it is not on the path.

use crate::{Folder, STEPS};
use serde_json::{Value, json};
use std::os::unix::fs::MetadataExt;
use std::process::Command;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --user-data-dir=browser --dump-dom";

/// What a function with this body returns when it runs at the end of the page.
fn look(folder: &Folder, script: &str) -> Value {
    let page = std::fs::read_to_string(folder.path("page.html")).unwrap();
    let visit = format!(
        "<script>
        const all = selector => [...document.querySelectorAll(selector)];
        const texts = selector => all(selector).map(node => node.textContent);
        const pick = (select, index) => {{ select.selectedIndex = index; select.dispatchEvent(new Event('change')); }};
        let result;
        try {{ result = (() => {{ {script} }})(); }} catch (error) {{ result = String(error); }}
        document.documentElement.textContent = JSON.stringify(result).replace(/[<>&]/g, '?');
        </script>"
    );
    std::fs::write(folder.path("visit.html"), page + &visit).unwrap();
    let mut browser = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    let is_root = folder.path("visit.html").metadata().unwrap().uid() == 0;
    let seen = folder.run(browser.args(FLAGS.split(' ')).args(is_root.then_some("--no-sandbox")).arg("visit.html"));
    let text = seen.stdout.split_once("\">").and_then(|(_, rest)| rest.split_once("</html>"));
    serde_json::from_str(text.unwrap_or_else(|| panic!("{}{}", seen.stdout, seen.stderr)).0).unwrap()
}

#[test]
fn two_runs_are_shown_side_by_side_with_the_chosen_kernel_line_and_warp() {
    let folder = Folder::with(STEPS);
    folder.launch("profile --json before.json", "64x64 32x32 direct tiled").expect(0, &[]);
    std::fs::write(folder.path("k.cl"), STEPS.replace("tile[32][32]", "tile[32][33]")).unwrap();
    let second = folder.launch("profile --compare before.json --html page.html", "64x64 32x32 direct tiled");
    second.expect(0, &["0   was 3,968"]);
    let script = "
        const rows = text => all('.counted').filter(row => row.textContent.includes(text));
        const inEach = selector => all('.run').map(run => run.querySelectorAll(selector).length);
        const heat = row => Number(row.style.getPropertyValue('--heat'));
        const found = {};
        pick(all('.kernels')[0], 1);
        rows('= tile[x][y]').forEach(row => row.click());
        [found.conflicts, found.better] = [inEach('.conflict'), texts('.better')];
        pick(all('.shades')[0], 5);
        found.hottest = all('.counted').filter(row => heat(row) == 1).map(row => row.cells[0].textContent);
        pick(all('.kernels')[1], 0);
        rows('out[x * size')[0].click();
        found.sectors = inEach('.sector');
        const picture = () => all('canvas')[0].toDataURL(), [first, chosen] = [picture(), all('.warps')[0].selectedIndex];
        pick(all('.warps')[0], chosen ? 0 : 1);
        found.redrawn = picture() != first;
        const [left, right] = all('.run').map(run => run.getBoundingClientRect());
        return { ...found, beside: left.right <= right.left && left.top == right.top };";
    let expected = json!({
        "conflicts": [31, 0], "better": ["−100%"], "hottest": ["28", "6"], "sectors": [32, 0], "redrawn": true, "beside": true,
    });
    assert_eq!(look(&folder, script), expected);
}

#[test]
fn source_and_names_stay_text() {
    let comment = "// </script><img src=x onerror=alert(1)><!-- &amp; {data}";
    let body = format!("out[get_global_id(0) * 9] = 1; {comment}");
    let folder = Folder::with(&format!(
        "kernel void k(global int *in, global int *out) {{ {body}\n#line 1 \"<i>name</i>.cl\"\nin[0] = 2; }}"
    ));
    folder.launch("profile --html page.html", "32 32 k").expect(0, &[]);
    let script =
        "return [all('img, i').length, texts('.chosen td').at(-1).split('1; ')[1], texts('th:last-child')[0]];";
    assert_eq!(look(&folder, script), json!([0, comment.replace(['<', '>', '&'], "?"), "?i?name?/i?.cl"]));
}

use crate::{SOFTWARP, User};

#[test]
fn a_script_may_have_any_line_ends_in_a_file_or_on_standard_input() {
    let user = User::new();
    for end in ["\n", "\r\n", "\r"] {
        let lines: [&[u8]; 5] = [b"\xef\xbb\xbf# caf\xe9", b"break first", b"", b"break 12\xc2\xa0item\t3", b"brake"];
        user.write("script", [&lines.join(end.as_bytes()), end.as_bytes()].concat());
        let expected =
            ["Breakpoint 1 at first\n", "Breakpoint 2 at line 12 for work-item 3\n", ":5: there is no command `brake`"];
        user.softwarp(&["debug", "--commands", "script", "--", "true"]).expect(1, &expected);
        user.run("sh", &["-c", "\"$0\" debug -- true <script", SOFTWARP], &[]).expect(1, &expected);
    }
}

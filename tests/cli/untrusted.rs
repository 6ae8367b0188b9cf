//! Text from a log stays text.

use super::*;

const PATH: &str = "/data/$(touch pwned)'`touch pwned`<script>alert(1)</script>";

fn desk_with(path: &str) -> Desk {
    let desk = Desk::new();
    let reason = format!(
        "=1+1 \x1b[2J\u{9b}1m\u{202e} Transfer input files failure. Details: reading from file {path}: (errno 2) No such file"
    );
    let submit =
        event(0, "1.0", "Job submitted from host: <192.0.2.10:9618?alias=-pool;x>\n    DAG Node: @SUM(1)\x1b]0;x\x07");
    desk.write("a.log", [submit, started("1.0", "<b\x1b[1m"), held("1.0", &reason, 13, 2)].concat());
    desk
}

#[test]
fn no_output_has_a_control_character() {
    let desk = desk_with("/data/\x1b[2J");
    for command in
        [&["status"][..], &["holds"], &["jobs"], &["events"], &["show", "1.0"], &["wait"], &["usage"], &["explain"]]
    {
        for form in [&["a.log"][..], &["a.log", "--json"]] {
            let Outcome { out, err, .. } = desk.run(&[command, form].concat());
            assert!(
                !out.is_empty() && !(out + &err).contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
                "{command:?} {form:?}"
            );
        }
    }
}

#[test]
fn a_fix_runs_nothing_from_the_log() {
    let desk = desk_with(PATH);
    let finding = &desk.json(&["holds", "a.log"])["findings"][0];
    let [list, release] = commands(finding)[..] else { panic!("{finding}") };
    let echoed = Outcome::of(Command::new("sh").args(["-c", &format!("echo {list}")]).current_dir(desk.path("")));
    assert_eq!((echoed.out, release), (format!("ls -ldL {PATH}\n"), "condor_release 1.0"));
    assert!(!desk.path("pwned").exists());
}

#[test]
fn a_spreadsheet_gets_no_formula_and_a_page_no_markup() {
    let desk = desk_with(PATH);
    let csv = desk.run(&["jobs", "--csv", "a.log"]).out;
    assert!(csv.contains(",'@SUM") && csv.contains("'=1+1") && !csv.contains('\x1b'), "{csv}");
    let page = desk.run(&["report", "a.log", "-o", "-"]).out;
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains('\x1b'));
}

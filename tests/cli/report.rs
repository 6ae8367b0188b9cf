//! What a report shows, and what it must not.

use super::*;

fn page(desk: &Desk, args: &[&str]) -> String {
    let args = [&["report", "-o", "-"], args].concat();
    // The fixtures' user is not the one who makes the report, so the page itself must show who that is.
    Outcome::of(desk.command(&args).env("USER", "helper")).out
}

/// A line for each heading, paragraph, item and row.
fn words_of(page: &str) -> String {
    let body = page.split_once("<body>").unwrap().1;
    let replaced = |text: &str, pattern, by| regex::Regex::new(pattern).unwrap().replace_all(text, by).into_owned();
    let lines = replaced(&replaced(body, "(?s)<svg.*?</svg>", ""), "</(h.|p|li|tr|pre|div|nav|figcaption)>", "\n");
    let text = replaced(&replaced(&lines, "</t[dh]>|<pre>", " | "), "<[^>]*>", "");
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

#[test]
fn no_name_path_or_host_of_the_fixtures_survives_redaction() {
    let private = regex::Regex::new(r"(?i)alice|example\.org|\bap\b|\b\d{1,3}(\.\d{1,3}){3}\b").unwrap();
    let desk = Desk::new();
    let mut named = 0;
    for name in ["sweep", "pool", "traps", "verdicts", "dags", "htmap", "every-event.log"] {
        desk.copy(name, NOW - 3600);
        named += private.find_iter(&page(&desk, &[name])).count();
        let saved = desk.run(&["report", name, "--redact", "--json", "-o", "page.html"]).out;
        for redacted in [page(&desk, &[name, "--redact"]), saved] {
            let survivor =
                private.find(&redacted).map(|found| &redacted[found.start().saturating_sub(60)..found.end()]);
            assert_eq!(survivor, None, "{name}");
            assert!(!redacted.contains(desk.0.path().file_name().unwrap().to_str().unwrap()), "{name}");
        }
    }
    assert!(named > 100);
}

#[test]
fn a_redacted_report_reads_as_it_did() {
    let desk = Desk::new();
    let logs = ["pool/input-missing.log", "pool/memory.log", "sweep", "dags/big"];
    for log in logs {
        desk.copy(log, NOW - 3600);
    }
    let words = words_of(&page(&desk, &["--redact"]));
    // The doctor speaks of the disk that the test runs on.
    let (of_the_jobs, of_the_disk) = words.split_once("\nStorage\n").unwrap();
    assert!(of_the_disk.contains("storage  ") && of_the_disk.contains("schedd  "), "{of_the_disk}");
    insta::with_settings!({ snapshot_path => "report", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("redacted", of_the_jobs);
    });
}

#[test]
fn a_signed_url_is_hidden_and_a_long_host_is_whole() {
    let (desk, host) = (Desk::new(), "worker-0042.rack-17.physics.some-university.example.org");
    let reason =
        "Transfer input files failure: https://s3.example.org/in.tar?X-Amz-Signature=s3cr3t&a=b: 403 Forbidden";
    desk.write("a.log", [submitted("1.0"), held("1.0", reason, 13, 1), started("1.1", host), ended("1.1", 1)].concat());
    let (page, saved) = (page(&desk, &["a.log"]), desk.run(&["report", "a.log", "--json", "-o", "a.html"]).out);
    for text in [&page, &saved] {
        assert!(text.contains("in.tar?[hidden]") && !text.contains("s3cr3t"), "{text}");
    }
    assert!(words_of(&page).contains(&format!("{host} |  | 1 of 1")));
}

//! A piece of an event log, as it was before it was indented, wrapped or cut.

use super::wrapping;

/// The events whose body starts with a reason: a shadow exception, a removal and a hold.
const WITH_A_REASON: [&str; 3] = ["007", "009", "012"];

/// Where an event's header starts in `line`: after an indent, or after the file's name that `grep` puts first.
fn header_start(line: &str) -> Option<usize> {
    let start = line.find(" (")?.checked_sub(3)?;
    let (before, header) = line.split_at_checked(start)?;
    let id = header.get(5..)?.split_once(") ")?.0;
    let is_header = header.bytes().take(3).all(|byte| byte.is_ascii_digit())
        && id.split('.').filter(|part| part.parse::<i32>().is_ok()).count() == 3
        && (before.trim().is_empty() || before.ends_with(':'));
    is_header.then_some(start)
}

fn ends_the_event(line: &str) -> bool {
    ["", "...", "…", "--"].contains(&line.trim()) || header_start(line).is_some() || wrapping::is_prompt(line)
}

/// The events among `lines`, in the log's own layout. It is empty if there are none.
pub(super) fn events(lines: &[&str]) -> String {
    let mut log = String::new();
    for (at, line) in lines.iter().enumerate() {
        let Some(start) = header_start(line) else { continue };
        let (indent, header) = line.split_at(start);
        let after = &lines[at + 1..];
        let mut body = &after[..after.iter().position(|line| ends_the_event(line)).unwrap_or(after.len())];
        log.push_str(header.trim_end());
        if let [address, rest @ ..] = body
            && header.trim_end().ends_with("host:")
        {
            log.extend([" ", address.trim()]);
            body = rest;
        }
        log.push('\n');
        if WITH_A_REASON.iter().any(|code| header.starts_with(code)) {
            let follows_it = |line: &&str| line.trim_start().starts_with("Code ") || line.contains("  -  ");
            let (reason, rest) = body.split_at(body.iter().position(follows_it).unwrap_or(body.len()));
            if !reason.is_empty() {
                log.extend(["\t", &wrapping::join(reason), "\n"]);
            }
            body = &rest[..rest.iter().take_while(|line| follows_it(line)).count()];
        }
        for line in body {
            let line = line.strip_prefix(indent).unwrap_or(line);
            log.extend([if line.starts_with([' ', '\t']) { "" } else { "\t" }, line, "\n"]);
        }
        log.push_str("...\n");
    }
    log
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_hold_gets_back_its_tab_its_one_line_and_its_end() {
        let lines = [
            "Look:",
            "  012 (1.000.000) 03/04 10:00:00 Job was held.",
            "  Used too",
            "much",
            "Code 3 Subcode 0",
            "Why?",
        ];
        let log = "012 (1.000.000) 03/04 10:00:00 Job was held.\n\tUsed too much\n\tCode 3 Subcode 0\n...\n";
        assert_eq!(super::events(&lines), log);
        assert_eq!(super::events(&["it took 120 (1.5) hours"]), "");
    }
}

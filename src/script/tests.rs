use std::process::Command;

use super::*;

fn told(body: &str, stderr: &str) -> Option<String> {
    find_mask(&format!("#!/bin/bash\n{body}\n"), stderr).map(|mask| format!("{}: {}", mask.line, mask.cure))
}

fn cured(script: &str) -> String {
    let mut lines: Vec<String> = script.lines().map(String::from).collect();
    match find_mask(script, "").unwrap_or_else(|| panic!("no mask in {script}")).cure {
        Cure::Replace { line, text } => lines[line - 1] = text,
        Cure::InsertBefore { line, text } => lines.insert(line - 1, text),
    }
    lines.join("\n")
}

/// The status of the script, when the command `fit` exits with `status`.
fn exit_code(script: &str, status: i32) -> Option<i32> {
    let script = format!("fit() {{ return {status}; }}\n{script}");
    Command::new("bash").args(["-c", &script]).output().unwrap().status.code()
}

#[test]
fn the_cure_makes_the_script_fail_when_its_program_does_and_only_then() {
    for body in [
        "fit \"$@\"\necho done",
        "fit a # it's long\nexit 0",
        "fit a; echo \"status $?\"",
        "X=1 fit \\\n  --rate 3 2>&1\ndate\nexit",
        "fit | tee /dev/null",
        "set -e\nfit \\\n  a | tee /dev/null\necho done",
        "fit || echo 'it failed'",
        "set -e\nset +e\nfit <<EOF\nexit 1\nit's\nEOF\nrm -f nothing",
        "say() {\n  echo $1\n}\nfor n in 1 2; do\n  fit $n\ndone\necho $(date | cut -c1)",
        "if [ $# = 9 ]; then exit 2; fi\nfit a\nfit b\ntrue",
        "case a in\n  a|b) fit;;\nesac\necho done",
    ] {
        let script = format!("#!/bin/bash\n{body}\n");
        let cured = cured(&script);
        let codes = [exit_code(&script, 3), exit_code(&cured, 3), exit_code(&cured, 0)];
        assert_eq!(codes, [Some(0), Some(3), Some(0)], "{cured}");
    }
}

#[test]
fn a_script_that_passes_the_status_on_or_is_unusual_gets_no_answer() {
    for body in [
        "echo start\nfit",
        "exec fit\necho done",
        "set -euo pipefail\nfit | tee log\necho done",
        "set -o errexit\nfit\nrm -r data",
        "fit\nstatus=$?\nrm -r data\nexit $status",
        "fit\nif [ $? -ne 0 ]; then\n  exit 1\nfi\necho done",
        "fit || exit\necho done",
        "fit || { echo failed; exit 1; }\necho done",
        "fit && echo done",
        "fit\ntest -s result.csv",
        "fit\nexit",
        "if fit; then echo good; fi",
        "if [ -f a ]; then\n  fit\nelse\n  echo none\nfi",
        "trap 'exit 1' ERR\nfit\necho done",
        "finish() { exit $1; }\nfit\nfinish $?",
        "main() {\n  fit\n  echo done\n}\nmain",
        "fit &\nwait",
        "echo only\ndate",
        "fit 'unclosed\necho done",
    ] {
        assert_eq!(told(body, ""), None, "{body}");
    }
    assert_eq!(find_mask("#!/bin/bash -e\nfit\necho done\n", ""), None);
    assert_eq!(find_mask("\u{7f}ELF fit\necho done\n", ""), None);
}

#[test]
fn the_stderr_tells_which_program_failed() {
    let body = "python3 prepare.py\npython3 plot.py";
    assert_eq!(told(body, "File \"prepare.py\", line 3").unwrap(), "3: change line 2 to `python3 prepare.py || exit`");
    assert_eq!(told(body, "File \"plot.py\", line 3"), None);
}

#[test]
fn a_python_launcher_can_drop_the_status_too() {
    let launcher = |call: &str| find_mask(&format!("#!/usr/bin/env python3\n{call}\nos.system('rm a')\n"), "");
    assert_eq!(launcher("os.system(line)").unwrap().cure.to_string(), "change line 2 to `assert os.system(line) == 0`");
    assert_eq!(launcher("sys.exit(os.system(line))"), None);
    assert_eq!(launcher("subprocess.run(line, check=True)"), None);
}

#[test]
fn no_text_makes_it_panic() {
    let script = "#!/bin/bash\r\nf() { é\\é; }\ncat <<-'E' | fit \"$(a ')')\" \\\n&> x || \\é\nE\ncase $1 in a) b;; esac &\nexit 0";
    for (cut, _) in script.char_indices() {
        let without_one: String = script.char_indices().filter(|&(at, _)| at != cut).map(|(_, c)| c).collect();
        for text in [&script[..cut], &without_one] {
            assert!(find_mask(text, "fit").is_none_or(|mask| mask.line <= text.lines().count()));
        }
    }
}

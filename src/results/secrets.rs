//! Tokens, passwords and signed URLs, which a report never shows.
//!
//! The kinds are those of the published rules of gitleaks, a scanner for secrets: a value after a telling name, a
//! service's own prefix, a login on a command line, and a private key. A long random word is hidden too.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The end of a name whose value is a password, however plain it looks.
const PASSWORD: &str = r"(?:passw(?:or)?d|pass_?phrase|secret|(?:\b|_)(?:pass|pw|pwd))(?:_?\d|_(?:hash|value))?";
/// The end of a name that prose also uses, as in `token: expired`.
const KEY: &str = r"(?:token|(?:\b|_|api|access|secret|private|account)key|signature|\bsig|\bauthz?|_auth|credentials?
    |creds|cookie|session_?id|macaroon)(?:_?(?:\d|id))?";
/// A quoted value, whose end may have been cut off.
const QUOTED: &str = r#"\\?"[^"]+"?|\\?'[^']+'?"#;
/// How the tokens of some services start.
const PREFIXES: &str = r"gh[pousr]_|github_pat_|gl(?:pat|cbt|dt|ft|ffct|imt|agent|oas|ptt|rt|soat)-|gl(?:c|sa)_|hf_
    |api_org_|sk-|[sr]k_(?:test|live|prod)_|xox[abeoprs]-|xapp-|A3T|AKIA|ASIA|ABIA|ACCA|AIza|ya29\.|LTAI|AKCp|npm_
    |pypi-AgE|rubygems_|dckr_pat_|do[opr]_v1_|dapi|hv[bs]\.|sha256~|SG\.|sntry[su]_|pnu_|pplx-|PMAK-|AGE-SECRET-KEY-";

/// In each pattern, the group `secret` is hidden. With the group `may_be_prose`, plain words stay.
fn patterns() -> Vec<String> {
    let value = format!(r#"(?<secret>{QUOTED}|[^\s"',;&]+)"#);
    let fixed = [
        // A signed URL has its signature in its query, under any name. Some libraries print only the URL's path.
        r#"(?:[a-zA-Z]://|(?:^|[\s"'(=])/)[^\s?"'<>]*\?(?<secret>[^\s"'<>]*[^\s"'<>).,:;])"#,
        r#"://(?<secret>[^\s/:@"']*:[^\s/"']+|[\w-]{20,})@"#,
        r"(?:hooks\.slack\.com|discord\.com/api/webhooks|webhook\.office\.com)/(?<secret>[\w/@-]+)",
        // A JSON web token, as SciTokens, WLCG tokens and IDTOKENS are.
        r"(?<secret>eyJ[\w=-]{8,}(?:\.[\w=-]+)*)",
        r#"(?i)\bauthorization\\?["']?\s*[:=]\s*\\?["']?(?:\w+\ )?(?<secret>[\w.~+/=-]{8,})"#,
        r"(?i)\bbearer(?:\ |%20)(?<secret>[\w.~+/=-]{16,}|[a-z]*[0-9][\w.~+/=-]{5,})",
        // A login on a command line, or in the list of its words that Python prints.
        r#"(?:^|[\s"'])(?:-[a-zA-Z]*[uU]|--user|--proxy-user|--auth)["',=\s]*[\w.@+-]*:(?<secret>[^\s"']+)"#,
        r#"\b(?:mysql\w*|mariadb|sshpass|login)\b.*?[\s"']-p["',\s]*(?<secret>[^\s"'-][^\s"']*)"#,
        r#"(?i)\bauth\s*=\s*\w*\([^,()]*,\s*(?<secret>[^()\s]+)"#,
        r"(?i)\blogin\ \S+\ password\ (?<secret>\S+)",
        r"(?i)<(?:password|secret|token)>(?<secret>[^<]+)",
        r"(?s)-----BEGIN\ [A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*-----(?<secret>.*?)(?:-----END|$)",
        // HTCondor's claim id ends in its session's key.
        r">\#\d+\#\d+\#(?<secret>(?:\[[^\]]*\])?[0-9a-f]{8,})",
    ];
    let named = [
        format!(r#"(?i){PASSWORD}\\?["']?\s*(?:=>|:=|=)\s*{value}"#),
        format!(r#"(?i)(?:passw(?:or)?d|passphrase|secret|_(?:pass|pw|pwd))\\?["']?\s*:\s*{value}"#),
        format!(r#"(?i)(?:{KEY}|{PASSWORD})(?:\s*(?:=>|:=|=)|\\?["']\s*[:=]>?)\s*{value}"#),
        format!(r#"(?i)[_-]key\s*:\s*{value}"#),
        format!(r#"(?i)(?<may_be_prose>{KEY}\s*:)\s*{value}"#),
        format!(r#"(?i){KEY}\s+["']?(?<secret>[\w.~+=-]{{20,}}[\w.~+/=-]*)"#),
        format!(r#"(?i)(?:^|[\s"'])--?[\w-]*(?:{PASSWORD}|{KEY})["']?,?\s+(?<secret>{QUOTED}|[^\s"'-][^\s"']*)"#),
        format!(r"\b(?<secret>(?:{PREFIXES})[\w.-]{{16,}})"),
    ];
    fixed.into_iter().map(String::from).chain(named).collect()
}

fn compile(pattern: &str) -> Regex {
    // `\w` is far quicker to compile for ASCII alone.
    Regex::new(&format!("(?x){}", pattern.replace(r"\w", "[0-9A-Za-z_]"))).expect("a valid pattern")
}

static SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| patterns().iter().map(|it| compile(it)).collect());
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| compile("[A-Za-z0-9+/]{32,}=*"));

const HIDDEN: &str = "[hidden]";

pub(crate) fn without_secrets(text: &str) -> String {
    let mut text = text.to_owned();
    for pattern in SECRETS.iter() {
        text = pattern.replace_all(&text, hide).into_owned();
    }
    let hide_random = |word: &Captures<'_>| if is_random(&word[0]) { HIDDEN.into() } else { word[0].to_owned() };
    LONG_WORD.replace_all(&text, hide_random).into_owned()
}

/// The match, with its secret hidden.
fn hide(found: &Captures<'_>) -> String {
    let (whole, Some(secret)) = (found.get_match(), found.name("secret")) else { return found[0].into() };
    let value = secret.as_str().trim_matches(['"', '\'', '\\']);
    let is_plain_word = value.len() < 20 && value.chars().skip(1).all(|c| c.is_lowercase() || ".:)".contains(c));
    let is_folder = found[0].starts_with("PWD=/");
    if is_folder || (found.name("may_be_prose").is_some() && (is_plain_word || value.starts_with('/'))) {
        return found[0].into();
    }
    let start = secret.start() - whole.start() + secret.as_str().find(value).unwrap_or(0);
    format!("{}{HIDDEN}{}", &found[0][..start], &found[0][start + value.len()..])
}

/// In a random word, capitals, small letters and digits change places far more often than in a name or a path.
fn is_random(word: &str) -> bool {
    let class = |byte: u8| (byte.is_ascii_uppercase(), byte.is_ascii_digit());
    let pairs = word.as_bytes().windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    let changes = pairs.filter(|pair| class(pair[0]) != class(pair[1])).count();
    let has_both_cases = word.contains(char::is_uppercase) && word.contains(char::is_lowercase);
    has_both_cases && changes * 100 >= word.len() * 45
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_goes_and_its_setting_stays() {
        let cases = [
            (
                "(URL https://s3.example.org/b/f.gz?X-Amz-Signature=9f&x=1).",
                "(URL https://s3.example.org/b/f.gz?[hidden]).",
            ),
            ("osdf:///ospool/f?authz=abc: 403", "osdf:///ospool/f?[hidden]: 403"),
            ("ftp://bob:p@ss@example.org/f", "ftp://[hidden]@example.org/f"),
            ("bad eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJ4In0.c2ln here", "bad [hidden] here"),
            ("{'Authorization': 'Basic Ym9iOnB3ZA=='}", "{'Authorization': 'Basic [hidden]'}"),
            ("sent Bearer abc123def", "sent Bearer [hidden]"),
            ("DB_PASSWORD='two words' run", "DB_PASSWORD='[hidden]' run"),
            ("AWS_SECRET_ACCESS_KEY=wJal/K7MD run", "AWS_SECRET_ACCESS_KEY=[hidden] run"),
            ("{\"access_token\": \"abcdef\"}", "{\"access_token\": \"[hidden]\"}"),
            ("invalid token 0123456789abcdef01234567", "invalid token [hidden]"),
            ("fit.sh --api-token s3cr3t -n 4", "fit.sh --api-token [hidden] -n 4"),
            ("using hf_abcdefghijklmnopqrstuvwx", "using [hidden]"),
            ("-----BEGIN RSA PRIVATE KEY----- MIIE vQ", "-----BEGIN RSA PRIVATE KEY-----[hidden]"),
            ("claim <10.0.0.1:9618>#17#4#[Integrity=\"YES\";]0a1b2c3d4e", "claim <10.0.0.1:9618>#17#4#[hidden]"),
        ];
        for (text, shown) in cases {
            assert_eq!(without_secrets(text), shown);
        }
    }

    const SETTINGS: [&str; 24] = [
        "Command '['tool', '--password', 'X']' failed",
        r#"Command ["tool", "--api-key", "X"] failed"#,
        "tool --pass X",
        "tool --client-secret=X",
        "Max retries exceeded with url: /f?key=X (Caused by",
        "api_key: X",
        "X-Api-Key: X",
        "token: X",
        "DB_PASS=X run",
        "PGPASSWORD=X psql",
        "Server=db;Uid=a;Pwd=X;",
        "AWS_ACCESS_KEY_ID=X",
        "{'pass': 'X'}",
        r#"{\"password\": \"X\"}"#,
        "curl -u a:X https://example.org",
        "curl -sSu 'a:X' example.org",
        "['curl', '--user', 'a:X']",
        "mysql -h db -pX",
        "sshpass -p X ssh a",
        "get(url, auth=('a', 'X'))",
        "redis://:X@example.org",
        "https://bob:X@example.org/f",
        "machine a login bob password X",
        "https://hooks.slack.com/services/T0/B0/X",
    ];

    #[test]
    fn no_part_of_a_secret_survives_wherever_its_line_is_cut() {
        for setting in SETTINGS {
            let line = format!("error in {}", setting.replacen("X-", "x-", 1).replace('X', "Zq7w9k2m"));
            for most in 1..=line.len() {
                let shown = without_secrets(&crate::diagnose::wording::excerpt(&line, most));
                assert!(!shown.contains("Zq"), "{shown}");
            }
        }
    }

    #[test]
    fn a_line_of_a_key_is_hidden_without_its_heading() {
        assert_eq!(without_secrets("> b3BlbnNzaC1rZXktdjEAAAAABG5vbmU4x9Kq2LmP7vRt5Yw8Zc+/aB3d"), "> [hidden]");
    }

    #[test]
    fn words_about_secrets_stay() {
        for text in [
            "the bearer token has expired; token: missing",
            "BEARER_TOKEN_FILE=/tmp/bt_u1000 and KeyError: 'transverse_momentum_of_the_jet'",
            "no token /var/lib/condor/oauth_credentials/scitokens.use",
            "https://example.org/data/file.tar.gz failed. Why?",
            "PWD=/work/a, first pass: 12 events, 3 tests pass",
            "/store/mc/RunIISummer20UL18NanoAODv9/TTTo2L2Nu/NANOAODSIM/106X/a.root",
            "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        ] {
            assert_eq!(without_secrets(text), text);
        }
    }
}

//! Tokens, passwords and signed URLs, which a report never shows.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// In each, the group `secret` is what is hidden. The others are kept.
const PATTERNS: [&str; 11] = [
    // A signed URL has its signature in its query, under any name.
    r#"(?<before>\b[a-zA-Z][a-zA-Z0-9+.-]*://[^\s?"'<>]*\?)(?<secret>[^\s"'<>]*[^\s"'<>).,:;])"#,
    r#"(?<before>://)(?<secret>[^\s/:@"']+:[^\s/"']+|[\w-]{20,})(?<after>@)"#,
    // A JSON web token, as SciTokens, WLCG tokens and IDTOKENS are.
    r"(?<secret>eyJ[\w=-]{8,}(\.[\w=-]+)*)",
    r#"(?i)(?<before>\bauthorization["']?\s*[:=]\s*["']?(\w+ )?)(?<secret>[\w.~+/=-]{8,})"#,
    r"(?i)(?<before>\bbearer( |%20))(?<secret>[\w.~+/=-]{16,}|[a-z]*[0-9][\w.~+/=-]{5,})",
    r#"(?i)(?<before>(passw(or)?d|passphrase|secret)["']?\s*[:=]\s*)(?<secret>"[^"]+"|'[^']+'|[^\s"',;&]+)"#,
    r#"(?ix)(?<before>(token|[_-]key|apikey|accesskey|secretkey|signature|\bsig|authz|credentials?)
        (=["']? | ["']\s*[:=]\s*["'] | \s+=\s*["']?)) (?<secret>[^\s"',;&]{4,})"#,
    // After a colon or a space there may be plain words, as in `token: expired`.
    r#"(?i)(?<before>(token|[_ -]key|signature):?\s+["']?)(?<secret>[\w.~+=-]{20,}[\w.~+/=-]*)"#,
    r#"(?i)(?<before>(^|\s)--?[\w-]*(token|password|passwd|secret|api-?key)\s+["']?)(?<secret>[^\s"'-][^\s"']*)"#,
    r"\b(?<secret>(gh[pousr]_|github_pat_|glpat-|hf_|sk-|xox[abprs]-|AKIA|ASIA|AIza|ya29\.)[\w-]{16,})",
    r"(?s)(?<before>-----BEGIN [A-Z ]*PRIVATE KEY-----)(?<secret>.*?)(?<after>-----END|$)",
];

/// HTCondor's claim id ends in its session's key.
const CLAIM_ID: &str = r"(?<before>>#\d+#\d+#)(?<secret>(\[[^\]]*\])?[0-9a-f]{8,})";

static SECRETS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| PATTERNS.iter().chain([&CLAIM_ID]).map(|it| Regex::new(it).expect("a valid pattern")).collect());

pub(crate) fn without_secrets(text: &str) -> String {
    let mut text = text.to_owned();
    for pattern in SECRETS.iter() {
        if let Cow::Owned(hidden) = pattern.replace_all(&text, "${before}[hidden]${after}") {
            text = hidden;
        }
    }
    text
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
            ("DB_PASSWORD='two words' run", "DB_PASSWORD=[hidden] run"),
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

    #[test]
    fn words_about_secrets_stay() {
        for text in [
            "the bearer token has expired; token: missing",
            "BEARER_TOKEN_FILE=/tmp/bt_u1000 and KeyError: 'transverse_momentum_of_the_jet'",
            "no token /var/lib/condor/oauth_credentials/scitokens.use",
            "https://example.org/data/file.tar.gz failed. Why?",
        ] {
            assert_eq!(without_secrets(text), text);
        }
    }
}

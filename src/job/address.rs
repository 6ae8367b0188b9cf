//! Host names, from HTCondor's addresses and slot names.

/// The host in `<192.0.2.1:9618?alias=ep1.example.org>` or `slot1@ep1.example.org`.
pub(crate) fn host_of(address: &str) -> Option<&str> {
    let host = match address.strip_prefix('<') {
        Some(inner) => {
            let inner = inner.strip_suffix('>').unwrap_or(inner);
            let (socket, mut query) = split(inner, b'?');
            while !query.is_empty() {
                let (parameter, rest) = split(query, b'&');
                if let Some(alias) = parameter.strip_prefix("alias=") {
                    return Some(alias).filter(|alias| !alias.is_empty());
                }
                query = rest;
            }
            socket.rsplit_once(':')?.0.trim_matches(['[', ']'])
        }
        None => &address[memchr::memrchr(b'@', address.as_bytes()).map_or(0, |at| at + 1)..],
    };
    Some(host).filter(|host| !host.is_empty())
}

/// A name with no domain matches that name in any domain.
pub(crate) fn is_same_host(a: &str, b: &str) -> bool {
    let is_short_for =
        |short: &str, full: &str| full.split('.').next().is_some_and(|it| it.eq_ignore_ascii_case(short));
    a.eq_ignore_ascii_case(b) || is_short_for(a, b) || is_short_for(b, a)
}

fn split(text: &str, separator: u8) -> (&str, &str) {
    memchr::memchr(separator, text.as_bytes()).map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
}

#[cfg(test)]
mod tests {
    use super::host_of;

    #[test]
    fn a_name_wins_over_a_number() {
        assert_eq!(host_of("<192.0.2.1:9618?addrs=x&alias=ep1.example.org&noUDP>"), Some("ep1.example.org"));
        assert_eq!(host_of("<[2001:db8::1]:9618>"), Some("2001:db8::1"));
        assert_eq!(host_of("slot1@glidein_1@wn.example.org"), Some("wn.example.org"));
        assert_eq!(host_of("<dummy-submit-for-noop-job>"), None);
    }
}

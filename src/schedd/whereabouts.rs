//! Whether the schedd is on this machine.

use std::net::{IpAddr, UdpSocket};

use crate::os;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Whereabouts {
    Local,
    /// On another host, whose name may be known.
    Remote(Option<String>),
    #[default]
    Unknown,
}

impl Whereabouts {
    /// Of a schedd called `host`, `host:port` or `name@host`.
    pub fn of(name: &str, full_host_name: Option<&str>) -> Self {
        let host = name.rsplit('@').next().unwrap_or(name);
        let host = if host.matches(':').count() == 1 { host.split(':').next().unwrap_or(host) } else { host };
        match is_this_host(host) || full_host_name.is_some_and(|ours| is_same_host(host, ours)) {
            true => Self::Local,
            false => Self::Remote(Some(host.into())),
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Remote(Some(a)), Self::Remote(Some(b))) => is_same_host(a, b),
            _ => *self == Self::Local && *other == Self::Local,
        }
    }
}

/// It looks no name up, since a resolver can hang.
pub(crate) fn is_this_host(host: &str) -> bool {
    match host.parse::<IpAddr>() {
        // Only an address of this machine can be bound. Nothing is sent.
        Ok(address) => UdpSocket::bind((address, 0)).is_ok(),
        Err(_) => is_same_host(host, "localhost") || is_same_host(host, &os::host_name()),
    }
}

/// A name with no domain matches that name in any domain.
fn is_same_host(a: &str, b: &str) -> bool {
    let is_short_for =
        |short: &str, full: &str| full.split('.').next().is_some_and(|it| it.eq_ignore_ascii_case(short));
    a.eq_ignore_ascii_case(b) || is_short_for(a, b) || is_short_for(b, a)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedd_is_local_only_under_one_of_our_names() {
        let ours = Some("login7.example.org");
        assert_eq!(Whereabouts::of("alice@LOGIN7", ours), Whereabouts::Local);
        assert_eq!(Whereabouts::of("localhost:9618", ours), Whereabouts::Local);
        assert_eq!(Whereabouts::of("login7.example.net", ours), Whereabouts::Remote(Some("login7.example.net".into())));
    }
}

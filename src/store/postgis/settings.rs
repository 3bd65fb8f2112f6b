//! A connection's settings: from its URL, and else from the variables that libpq reads.

use std::sync::LazyLock;
use std::time::Duration;

use postgres::Config;
use postgres::config::{Host, SslMode};
use regex::Regex;

use super::connection::cause_of;
use super::tls::Tls;
use crate::diagnostic::{Diagnostic, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const SOCKET_FOLDER: &str = "/var/run/postgresql";

/// The keys that the client library does not know as libpq does, in a URL's query or among `key=value` words.
static TLS_KEYS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [r"([?&])(sslmode|sslrootcert)=([^&]*)", r"(^|\s)(sslmode|sslrootcert)\s*=\s*('[^']*'|\S*)"]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});
/// A URL's host without a port, for which the client library would fill in its own.
static PORTLESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(\w+://(?:[^@/]*@)?(?:[^:/?@,\[]+|\[[^\]]*\]))([/?]|$)").expect("the pattern is valid")
});

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn number<T: std::str::FromStr>(name: &str) -> Result<Option<T>> {
    variable(name)
        .map(|text| {
            text.trim().parse().map_err(|_| Diagnostic::new(format!("{name} must be a whole number")))
        })
        .transpose()
}

/// `None` stands for a connection in plain text.
pub fn parse(url: &str) -> Result<(Config, Option<Tls>)> {
    let (is_url, port) =
        (url.starts_with("postgres://") || url.starts_with("postgresql://"), number::<u16>("PGPORT")?);
    let (keys, mut mode, mut roots) =
        (&TLS_KEYS[usize::from(!is_url)], variable("PGSSLMODE"), variable("PGSSLROOTCERT"));
    let mut text = keys
        .replace_all(url, |found: &regex::Captures| {
            let value = if is_url {
                percent_encoding::percent_decode_str(&found[3]).decode_utf8_lossy()
            } else {
                found[3].trim_matches('\'').into()
            };
            *if &found[2] == "sslmode" { &mut mode } else { &mut roots } = Some(value.into_owned());
            format!("{}sslmode=disable", &found[1])
        })
        .into_owned();
    if let Some(port) = port.filter(|_| !text.contains("port=")) {
        text = PORTLESS.replace(&text, format!("${{1}}:{port}${{2}}")).into_owned();
    }
    // The URL stays out of the message, since it may hold a password.
    let mut config: Config = text.parse().map_err(|error| {
        Diagnostic::new(format!("the database URL cannot be read: {}", cause_of(&error)))
            .hint("write postgres://user:password@host:5432/database")
    })?;
    if config.get_hosts().is_empty() {
        let usual = if std::path::Path::new(SOCKET_FOLDER).is_dir() { SOCKET_FOLDER } else { "localhost" };
        variable("PGHOST").as_deref().unwrap_or(usual).split(',').for_each(|host| _ = config.host(host));
    }
    port.filter(|_| config.get_ports().is_empty()).map(|port| config.port(port));
    variable("PGUSER").filter(|_| config.get_user().is_none()).map(|user| config.user(&user));
    variable("PGPASSWORD")
        .filter(|_| config.get_password().is_none())
        .map(|password| config.password(password));
    variable("PGDATABASE").filter(|_| config.get_dbname().is_none()).map(|name| config.dbname(&name));
    variable("PGOPTIONS").filter(|_| config.get_options().is_none()).map(|options| config.options(&options));
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(
            number("PGCONNECT_TIMEOUT")?
                .filter(|seconds| *seconds > 0)
                .map_or(CONNECT_TIMEOUT, Duration::from_secs),
        );
    }
    let checks_name = match mode.as_deref() {
        None | Some("disable" | "allow" | "prefer") => None,
        Some("require" | "verify-full") => Some(true),
        Some("verify-ca") => Some(false),
        Some(_) => {
            return Err(Diagnostic::new(
                "sslmode, or PGSSLMODE, must be disable, allow, prefer, require, verify-ca or verify-full",
            ));
        }
    };
    // As in libpq, a local socket is never encrypted.
    let is_remote = config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)));
    let tls = checks_name.filter(|_| is_remote).map(|checks_name| Tls::new(checks_name, roots));
    config.application_name("wayside").ssl_mode(if tls.is_some() {
        SslMode::Require
    } else {
        SslMode::Disable
    });
    Ok((config, tls))
}

//! Reaching a server, and bringing its schema up to date.

use std::fmt;

use postgres::config::Host;
use postgres::error::SqlState;
use postgres::{CancelToken, Client, Config, NoTls};
use sqlx::ConnectOptions;
use sqlx::migrate::Migrator;
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use super::settings;
use super::tls::{self, Tls};
use crate::diagnostic::{Diagnostic, Result};

const DEFAULT_PORT: u16 = 5432;
const MIGRATIONS_TABLE: &str = "wayside.migration";
/// Any number will do, as long as every writer takes the same advisory lock.
const SET_UP_LOCK: i64 = 0x7761_7973_6964;

#[derive(Clone)]
pub struct Server(Config, Option<Tls>);

impl Server {
    pub fn parse(url: &str) -> Result<Self> {
        settings::parse(url).map(|(config, tls)| Self(config, tls))
    }

    pub fn cancel(&self, token: &CancelToken) -> Result<()> {
        Ok(match &self.1 {
            Some(tls) => token.cancel_query(tls.connector()?),
            None => token.cancel_query(NoTls),
        }?)
    }

    pub fn connect(&self) -> Result<Client> {
        let connected = match &self.1 {
            Some(tls) => self.0.connect(tls.connector()?),
            None => self.0.connect(NoTls),
        };
        connected.map_err(|error| {
            let cause = cause_of(&error);
            let hint = match error.code() {
                Some(&SqlState::INVALID_CATALOG_NAME) => format!("create it with `createdb {}`", self.0.get_dbname().unwrap_or("NAME")),
                _ if cause.contains("no encryption") => "if the server wants TLS, end the URL with ?sslmode=require".into(),
                _ if cause.contains("not valid for name") => "use the host name in the certificate, or sslmode=verify-ca".into(),
                _ if cause.contains("certificate") => tls::HINT.into(),
                _ if error.code().is_some() || cause.contains("password") => "check the user and the password, in the URL or in PGPASSWORD".into(),
                _ => "start PostgreSQL, or check the host and port; without --db and WAYSIDE_DB, files are answered in memory".into(),
            };
            Diagnostic::new(format!("cannot connect to PostgreSQL at {self}: {cause}")).hint(hint).transient()
        })
    }

    /// Installs PostGIS and applies the migrations that are missing.
    pub fn set_up(&self, client: &mut Client) -> Result<()> {
        if schema_version(client)? == Some(newest_version()) {
            return Ok(());
        }
        let install = format!(
            "BEGIN; SELECT pg_advisory_xact_lock({SET_UP_LOCK}); CREATE EXTENSION IF NOT EXISTS postgis; COMMIT"
        );
        client.batch_execute(&install).map_err(|error| {
            let hint = if error.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE) {
                "have a superuser run `CREATE EXTENSION postgis` in this database"
            } else {
                "install PostGIS on the server (Debian: apt-get install postgresql-15-postgis-3)"
            };
            Diagnostic::new(format!("the PostGIS extension is missing at {self}: {}", cause_of(&error)))
                .hint(hint)
        })?;
        let user: String = client.query_one("SELECT session_user::text", &[])?.get(0);
        let mut migrator = migrator();
        migrator.create_schema("wayside");
        migrator.dangerous_set_table_name(MIGRATIONS_TABLE);
        let migrate = async {
            Ok::<_, sqlx::Error>(migrator.run(&mut self.sqlx_options(&user).connect().await?).await?)
        };
        let outcome = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(migrate);
        outcome.map_err(|error| {
            Diagnostic::new(format!("the schema cannot be set up at {self}: {error}"))
                .hint("the role needs the right to create a schema in this database")
        })
    }

    fn sqlx_options(&self, user: &str) -> PgConnectOptions {
        let options = PgConnectOptions::new_without_pgpass()
            .host(&self.host())
            .port(self.port())
            .username(user)
            .database(self.0.get_dbname().unwrap_or(user))
            .ssl_mode(PgSslMode::Disable);
        let options = self.1.iter().fold(options, |options, tls| tls.apply(options));
        self.0
            .get_password()
            .into_iter()
            .fold(options, |options, password| options.password(&String::from_utf8_lossy(password)))
    }

    fn host(&self) -> String {
        match &self.0.get_hosts()[0] {
            Host::Tcp(host) => host.clone(),
            #[cfg(unix)]
            Host::Unix(folder) => folder.display().to_string(),
        }
    }

    fn port(&self) -> u16 {
        self.0.get_ports().first().copied().unwrap_or(DEFAULT_PORT)
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}/{}", self.host(), self.port(), self.0.get_dbname().unwrap_or_default())
    }
}

fn migrator() -> Migrator {
    sqlx::migrate!()
}

fn newest_version() -> i64 {
    migrator().iter().map(|migration| migration.version).max().unwrap_or(0)
}

/// `None` where Wayside has never written. A newer schema is refused.
pub fn schema_version(client: &mut Client) -> Result<Option<i64>> {
    if !client.query_one("SELECT to_regclass($1) IS NOT NULL", &[&MIGRATIONS_TABLE])?.get::<_, bool>(0) {
        return Ok(None);
    }
    match client.query_one(&format!("SELECT max(version) FROM {MIGRATIONS_TABLE}"), &[])?.get(0) {
        Some(version) if version > newest_version() => {
            let cause = format!(
                "the database has schema version {version}, and this Wayside knows only {}",
                newest_version()
            );
            Err(Diagnostic::new(cause).hint("upgrade Wayside"))
        }
        version => Ok(version),
    }
}

/// The innermost cause: the error itself only says "db error".
pub fn cause_of(error: &postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(reported), _) => reported.message().into(),
        (None, Some(source)) => source.to_string(),
        (None, None) => error.to_string(),
    }
}

//! The connection to PostgreSQL follows libpq's variables and modes.

use std::process::Command;

use crate::common::{Folder, Outcome};
use crate::servers::Postgres;

#[test]
fn each_mode_verifies_what_it_says() {
    let (server, folder) = (Postgres::start(), Folder::new().with("d.facts", "Car(c1)"));
    let data: String = server.client().query_one("SHOW data_directory", &[]).unwrap().get(0);
    let make = format!(
        "new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes'
         $new -subj /CN=authority -keyout ca.key -out ca.pem && $new -subj /CN=other -keyout other.key -out other.pem &&
         $new -subj /CN=server -CA ca.pem -CAkey ca.key -keyout {data}/server.key -out {data}/server.crt \\
              -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE &&
         chown --reference={data} {data}/server.* && echo ssl=on >> {data}/postgresql.conf &&
         echo 'hostssl all all 127.0.0.1/32 trust' > {data}/pg_hba.conf"
    );
    Outcome::of(Command::new("sh").args(["-c", &make]).current_dir(folder.path())).succeeded();
    server.restart("fast");
    let port = url::Url::parse(&server.url).unwrap().port().unwrap().to_string();
    let ingest = |url: &str, variables: &str| {
        let mut command = folder.command(&["ingest", "d.facts", "--db", url]);
        command.envs([("PGPORT", &*port), ("PGUSER", "postgres"), ("PGDATABASE", "postgres")]);
        Outcome::of(command.envs(variables.split_whitespace().map(|pair| pair.split_once('=').unwrap())))
    };
    // The first one also migrates.
    ingest("postgres://127.0.0.1?sslmode=verify-ca&sslrootcert=ca.pem", "").succeeded();
    ingest("postgres://", "PGHOST=localhost PGSSLMODE=verify-full PGSSLROOTCERT=ca.pem").succeeded();
    ingest("host=localhost sslmode=require", "SSL_CERT_FILE=ca.pem").succeeded();
    ingest("postgres://localhost", "").fails_with(&["no encryption"]);
    ingest("postgres://localhost?sslmode=disable", "PGSSLMODE=require").fails_with(&["no encryption"]);
    ingest("postgres://localhost", "PGSSLMODE=require").fails_with(&["certificate", "sslrootcert"]);
    ingest("postgres://127.0.0.1", "PGSSLMODE=verify-full PGSSLROOTCERT=ca.pem")
        .fails_with(&["not valid for name"]);
    ingest("postgres://localhost", "PGSSLMODE=verify-ca PGSSLROOTCERT=other.pem")
        .fails_with(&["certificate"]);
    ingest("postgres://localhost", "PGSSLMODE=verify-ca PGSSLROOTCERT=none.pem").fails_with(&["none.pem"]);
    ingest("postgres://localhost", "PGSSLMODE=required").fails_with(&["PGSSLMODE", "verify-full"]);
}

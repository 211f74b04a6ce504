//! Where the database is, and how a connection to it is made safe.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use detent_ports::{Error, Host};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::config::{Host as Server, SslMode};
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failure::{Failure, causes};
use super::migrate;
use crate::Settings;

const SHAPE: &str = "postgres://USER:PASSWORD@HOST/DATABASE";
/// PostgreSQL cuts a longer name short, without a word.
const LONGEST_SCHEMA: usize = 63;

pub(super) struct Address {
    config: Config,
    schema: String,
    ca_file: Option<PathBuf>,
    tls: OnceLock<Result<MakeRustlsConnect, Error>>,
    /// For messages. It has no password.
    pub label: String,
}

impl Address {
    pub fn new(settings: &Settings, host: &Host) -> Result<Self, Error> {
        let Settings { url_env, schema, ca_file, .. } = settings;
        let is_plain = |letter: u8| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == b'_';
        if !(1..=LONGEST_SCHEMA).contains(&schema.len()) || !schema.bytes().all(is_plain) {
            let hint = format!("use up to {LONGEST_SCHEMA} lower-case letters, digits and `_`");
            return Err(Error::new("`schema` is no plain name").hint(hint));
        }
        if url_env.contains("://") {
            return Err(Error::new("`url_env` holds a URL").hint("put the URL in a variable, and its name here"));
        }
        let url = host.env.get(url_env).map(|url| url.trim()).filter(|url| !url.is_empty());
        let config = url.ok_or_else(|| "it is not set".to_owned()).and_then(parse).map_err(|why| {
            Error::new(format!("the variable {url_env}: {why}")).hint(format!("set it to a URL like {SHAPE}"))
        })?;
        let ca_file = ca_file.as_ref().map(|path| host.workspace.join(path));
        Ok(Self { label: label(&config), config, schema: schema.clone(), ca_file, tls: OnceLock::new() })
    }

    /// A connection whose schema is in this release's format.
    pub async fn connect(&self) -> Result<Client, Failure> {
        let mut client = if self.config.get_ssl_mode() == SslMode::Disable {
            let (client, connection) = self.config.connect(NoTls).await?;
            tokio::spawn(connection);
            client
        } else {
            let tls = self.tls.get_or_init(|| tls(self.ca_file.as_deref())).clone().map_err(Failure::Lasting)?;
            let (client, connection) = self.config.connect(tls).await?;
            tokio::spawn(connection);
            client
        };
        // The functions count on seeing what committed before their locks, and effects on commits that last.
        let session = format!(
            "SET search_path = \"{}\"; SET default_transaction_isolation = 'read committed';
             SET statement_timeout = '50s'; SET idle_in_transaction_session_timeout = '10s'; SET jit = off;
             SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
            self.schema
        );
        client.batch_execute(&session).await?;
        migrate::bring_up_to_date(&mut client, &self.schema).await?;
        Ok(client)
    }
}

/// TLS is always verified, and it is left out only on this machine or where the URL says `sslmode=disable`.
pub(super) fn parse(url: &str) -> Result<Config, String> {
    if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
        return Err("it is no PostgreSQL URL".into());
    }
    if url.matches('@').count() > 1 {
        return Err("an `@` in its user or password must be written as %40".into());
    }
    let url = url.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
    // The parser's own words could quote a piece of a password that was not escaped.
    let mut config: Config = url.parse().map_err(|_| {
        "it cannot be read: escape the password's signs as %XX, and name certificates with `ca_file`".to_owned()
    })?;
    if config.get_hosts().is_empty() {
        return Err("it names no host".into());
    }
    if config.get_ssl_mode() == SslMode::Prefer {
        let is_near = config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        config.ssl_mode(if is_near { SslMode::Disable } else { SslMode::Require });
    }
    if config.get_application_name().is_none() {
        config.application_name("detent");
    }
    Ok(config)
}

fn is_local(server: &Server) -> bool {
    match server {
        Server::Tcp(name) => name == "localhost" || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()),
        Server::Unix(_) => true,
    }
}

fn label(config: &Config) -> String {
    let server = match &config.get_hosts()[0] {
        Server::Tcp(name) => name.clone(),
        Server::Unix(folder) => folder.display().to_string(),
    };
    format!("PostgreSQL at {server}:{}", config.get_ports().first().unwrap_or(&5432))
}

fn tls(ca_file: Option<&Path>) -> Result<MakeRustlsConnect, Error> {
    let authorities = match ca_file {
        Some(path) => CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect)
            .map_err(|fault| Error::new(causes(&fault)).within(path.display()))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    if roots.is_empty() {
        return Err(Error::new("no certificate authority is known").hint("name a PEM file with `ca_file`"));
    }
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly and without CMake")]
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().map_err(Error::new)?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

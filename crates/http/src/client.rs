//! HTTP clients that are built on first use, and bodies read within a limit.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::dns::Resolve;
use reqwest::{Client, Response, Url, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// One client per scheme, so that `http://` never pays for loading the system's certificates.
///
/// They honour the proxy variables and `SSL_CERT_FILE`. They follow no redirect and repeat no request.
#[derive(Default)]
pub struct Clients {
    resolver: Option<Arc<dyn Resolve>>,
    plain: OnceLock<Client>,
    secure: OnceLock<Client>,
}

impl std::fmt::Debug for Clients {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Clients").finish_non_exhaustive()
    }
}

impl Clients {
    /// Clients that ask `resolver` for addresses, those of a proxy included.
    pub fn resolving(resolver: Arc<dyn Resolve>) -> Self {
        Self { resolver: Some(resolver), ..Self::default() }
    }

    /// The client for `url`. It fails if certificates are needed and none can be loaded.
    pub fn get(&self, url: &Url) -> reqwest::Result<&Client> {
        let secure = url.scheme() == "https";
        let slot = if secure { &self.secure } else { &self.plain };
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        // An error means that the embedding program has chosen its own cryptography.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly and without CMake")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = Client::builder()
            .user_agent(concat!("detent/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never());
        let builder = self.resolver.clone().into_iter().fold(builder, reqwest::ClientBuilder::dns_resolver);
        let client = if secure || proxy_needs_tls() { builder } else { builder.tls_certs_only([]) }.build()?;
        Ok(slot.get_or_init(|| client))
    }
}

fn proxy_needs_tls() -> bool {
    let variables = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
    variables.iter().any(|name| std::env::var(name).is_ok_and(|proxy| proxy.starts_with("https:")))
}

/// The start of a body.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bounded {
    /// At most the limit.
    pub bytes: Vec<u8>,
    /// Whether the body went on past the limit.
    pub cut: bool,
}

/// Reads at most `limit` bytes of a body, and leaves the rest unread.
pub async fn read_body(mut response: Response, limit: usize) -> reqwest::Result<Bounded> {
    let mut body = Bounded::default();
    while !body.cut
        && let Some(chunk) = response.chunk().await?
    {
        let room = limit - body.bytes.len();
        body.cut = chunk.len() > room;
        body.bytes.extend_from_slice(&chunk[..chunk.len().min(room)]);
    }
    Ok(body)
}

/// What went wrong, from the causes of `error`. Its own text is left out, since the URL in it may hold a key.
pub fn cause_of(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    causes.last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}

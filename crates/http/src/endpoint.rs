//! One server: its address, key and deadlines, and a single attempt at a request.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use detent_core::{Fault, FaultKind, Micros};
use detent_ports::settings::Span;
use detent_ports::{Error, Host};
use futures_util::stream;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Body, Method, Response, StatusCode, Url};

use crate::base_url::{BaseUrl, shown};
use crate::json::{LARGEST_TREE, malformed};
use crate::receive::too_large;
use crate::secrets::Secrets;
use crate::settings::{MoneyHeader, Settings};
use crate::{Api, Clients, LARGEST_REPLY, cause_of, classify, read_body};

const MOST_REDIRECTS: usize = 5;

/// The wait for an answer that no model has to write, such as a count or a list.
const QUICK_TIMEOUT: Duration = Duration::from_secs(30);

/// Headers that settings cannot replace: they frame the message, or keep a step from being billed twice.
const OWN_HEADERS: [&str; 6] =
    ["idempotency-key", "content-length", "content-type", "content-encoding", "transfer-encoding", "accept-encoding"];

/// A request. Its body is in pieces, so that the history is sent without being copied.
pub(crate) struct Request {
    pub url: Url,
    /// Empty for a GET.
    pub body: Vec<Bytes>,
    /// The `Idempotency-Key`.
    pub key: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub base: BaseUrl,
    pub stream: bool,
    pub timeout: Duration,
    pub idle_timeout: Duration,
    pub secrets: Secrets,
    clients: Arc<Clients>,
    headers: HeaderMap,
    key_variable: Option<String>,
    cost_header: Option<MoneyHeader>,
    balance_header: Option<MoneyHeader>,
}

impl Endpoint {
    /// The values that tell a gateway whose request this is.
    pub fn credentials(&self) -> impl Iterator<Item = &[u8]> {
        self.headers.values().filter(|value| value.is_sensitive()).map(|value| value.as_bytes())
    }

    pub fn new<F>(settings: &Settings<F>, api: &Api, host: &Host) -> Result<Self, Error> {
        let mut endpoint = Self {
            base: BaseUrl::parse(&settings.base_url, api)?,
            stream: settings.stream.unwrap_or(settings.cost_header.is_none()),
            timeout: settings.timeout.unwrap_or(Span::seconds(600)).0,
            idle_timeout: settings.idle_timeout.unwrap_or(Span::seconds(300)).0,
            secrets: Secrets::default(),
            clients: Arc::default(),
            headers: HeaderMap::new(),
            key_variable: settings.api_key_env.clone().filter(|name| !name.is_empty()),
            cost_header: settings.cost_header.clone(),
            balance_header: settings.balance_header.clone(),
        };
        if endpoint.timeout.is_zero() || endpoint.idle_timeout.is_zero() {
            return Err(Error::new("`timeout` and `idle_timeout` must be longer than zero").hint("write `10m`, say"));
        }
        for money in endpoint.cost_header.iter().chain(&endpoint.balance_header) {
            header_name(&money.name)?;
        }
        let url = endpoint.base.url();
        endpoint.secrets.add(url.password().unwrap_or_default());
        url.query_pairs().for_each(|(name, value)| endpoint.secrets.add_if_named_so(&name, &value));
        api.headers.iter().try_for_each(|(name, value)| endpoint.set_header(name, value))?;
        if let Some(key) = key_in(host, endpoint.key_variable.as_deref(), settings.api_key_optional)? {
            endpoint.secrets.add(key);
            let named = settings.api_key_headers.as_ref().map(|names| names.iter().map(String::as_str).collect());
            for name in named.unwrap_or_else(|| api.key_headers.to_vec()) {
                let scheme = if name.eq_ignore_ascii_case("authorization") { "Bearer " } else { "" };
                endpoint.set_header(name, &format!("{scheme}{key}"))?;
            }
        }
        endpoint.with_headers(&settings.headers)
    }

    /// The same server with further headers.
    pub fn with_headers(mut self, headers: &BTreeMap<String, String>) -> Result<Self, Error> {
        for (name, value) in headers {
            self.secrets.add_if_named_so(name, value);
            self.set_header(name, value)?;
        }
        Ok(self)
    }

    fn set_header(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let name = header_name(name)?;
        if OWN_HEADERS.contains(&name.as_str()) {
            tracing::warn!("the header `{name}` is Detent's own, so the setting is left out");
            return Ok(());
        }
        self.headers.insert(&name, header_value(name.as_str(), value.trim())?);
        Ok(())
    }

    /// The deadline of a request that involves no model.
    pub fn quick_timeout(&self) -> Duration {
        self.timeout.min(QUICK_TIMEOUT)
    }

    pub fn cost(&self, headers: &HeaderMap) -> Option<Micros> {
        self.cost_header.as_ref()?.read(headers)?.try_into().ok().map(Micros)
    }

    pub fn balance(&self, headers: &HeaderMap) -> Option<i64> {
        self.balance_header.as_ref()?.read(headers)
    }

    /// Gives `work` a deadline, and makes its fault fit to be shown. Every request runs inside this.
    pub async fn attempt<T>(&self, limit: Duration, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let late =
            |_| Err(Fault::new(FaultKind::Timeout, format!("no whole reply within {} (`timeout`)", Span(limit))));
        tokio::time::timeout(limit, work).await.unwrap_or_else(late).map_err(|fault| self.secrets.clean(fault))
    }

    /// Sends the request, and follows redirects that stay on the server and keep the body.
    pub async fn send(&self, mut request: Request) -> Result<Response, Fault> {
        for _ in 0..=MOST_REDIRECTS {
            let response = self.send_once(&request).await?;
            let location = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection());
            let Some(target) = location.and_then(|location| request.url.join(location.to_str().ok()?).ok()) else {
                return Ok(response);
            };
            let keeps_body = request.body.is_empty() || matches!(response.status().as_u16(), 307 | 308);
            if target.origin() != request.url.origin() || !keeps_body {
                let (from, to) = (shown(&request.url), shown(&target));
                let message = format!("{from} redirects to {to}; if the key may go there, set `base_url` to it");
                return Err(Fault::new(FaultKind::Fatal, message));
            }
            request.url = target;
        }
        Err(Fault::new(FaultKind::Fatal, format!("{} redirects in a circle; check `base_url`", shown(&request.url))))
    }

    async fn send_once(&self, Request { url, body, key }: &Request) -> Result<Response, Fault> {
        let client = self.clients.get(url).map_err(|error| {
            let hint = "install the system's certificates or set SSL_CERT_FILE";
            Fault::new(FaultKind::Fatal, format!("cannot set up TLS: {}; {hint}", cause_of(&error)))
        })?;
        let mut builder = client.request(if body.is_empty() { Method::GET } else { Method::POST }, url.clone());
        if !body.is_empty() {
            builder = builder.body(Body::wrap_stream(stream::iter(body.clone().into_iter().map(Ok::<_, Infallible>))));
        }
        let mut request = builder.build().map_err(|error| connection_lost(&error))?;
        let headers = request.headers_mut();
        headers.reserve(self.headers.len() + OWN_HEADERS.len());
        self.headers.iter().for_each(|(name, value)| drop(headers.insert(name, value.clone())));
        if let Some(key) = key {
            headers.insert(
                HeaderName::from_static("idempotency-key"),
                header_value("Idempotency-Key", key).map_err(fatal)?,
            );
        }
        if !body.is_empty() {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
            headers.insert(header::CONTENT_LENGTH, body.iter().map(Bytes::len).sum::<usize>().into());
        }
        client.execute(request).await.map_err(|error| match error.is_connect() {
            true => Fault::new(FaultKind::Unreached, format!("cannot connect to {}: {}", shown(url), cause_of(&error))),
            false => connection_lost(&error),
        })
    }

    /// Passes a success on, and turns any other response into its fault.
    pub async fn accept(&self, response: Response) -> Result<Response, Fault> {
        let status = response.status();
        tracing::debug!(%status, url = %shown(response.url()), "responded");
        if status.is_success() {
            return Ok(response);
        }
        let (headers, url) = (response.headers().clone(), shown(response.url()));
        // The status tells enough if the body is lost or stalls.
        let body = tokio::time::timeout(self.quick_timeout() / 2, read_body(response, LARGEST_TREE)).await;
        let body = body.ok().and_then(Result::ok).unwrap_or_default();
        let mut fault = classify::refusal(status, &headers, &String::from_utf8_lossy(&body.bytes));
        let hint = match (status, &self.key_variable) {
            _ if fault.kind != FaultKind::Fatal => return Err(fault),
            (StatusCode::UNAUTHORIZED, Some(variable)) => format!("check the key in {variable}"),
            (StatusCode::UNAUTHORIZED, None) => "name the key's variable in `api_key_env`".to_owned(),
            (StatusCode::NOT_FOUND, _) => format!("check the model's name and `base_url`, which led to {url}"),
            _ => return Err(fault),
        };
        fault.message = format!("{}; {hint}", fault.message);
        Err(fault)
    }

    /// The whole body of a success.
    pub async fn text(&self, response: Response) -> Result<String, Fault> {
        let body =
            read_body(self.accept(response).await?, LARGEST_REPLY).await.map_err(|lost| connection_lost(&lost))?;
        if body.cut {
            Err(too_large("the reply", LARGEST_REPLY))
        } else {
            String::from_utf8(body.bytes).map_err(malformed)
        }
    }
}

pub(crate) fn connection_lost(error: &reqwest::Error) -> Fault {
    Fault::new(FaultKind::Lost, format!("the connection was lost: {}", cause_of(error)))
}

pub(crate) fn fatal(error: Error) -> Fault {
    Fault::new(FaultKind::Fatal, error.to_string())
}

fn key_in<'a>(host: &'a Host, variable: Option<&str>, optional: bool) -> Result<Option<&'a str>, Error> {
    let Some(variable) = variable else { return Ok(None) };
    // What is no variable's name may be the key itself, so it is not repeated.
    if !variable.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') && !host.env.contains_key(variable) {
        return Err(Error::new("`api_key_env` is no variable's name").hint("put the key in a variable, and name that"));
    }
    match host.env.get(variable).map_or("", |key| key.trim_start_matches('\u{feff}').trim()) {
        "" if optional => Ok(None),
        "" => Err(Error::new(format!("the key variable {variable} is not set, or is blank"))
            .hint(format!("set it with `export {variable}=...`"))),
        key if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Some(key)),
        _ => Err(Error::new(format!("{variable} holds a space, a line break or another character that no key has"))
            .hint("copy the key again")),
    }
}

fn header_name(name: &str) -> Result<HeaderName, Error> {
    name.parse().map_err(|_| Error::new(format!("{name:?} is no header's name")).hint("use letters, digits and `-`"))
}

fn header_value(name: &str, value: &str) -> Result<HeaderValue, Error> {
    let mut value = HeaderValue::from_str(value).map_err(|_| {
        Error::new(format!("the header `{name}` holds a control character")).hint("write it on one line")
    })?;
    value.set_sensitive(true);
    Ok(value)
}

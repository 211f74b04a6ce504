//! `fetch_url`: a page as readable text. It runs outside the sandbox, so every host must be allowed or approved.

mod addresses;
mod html;
#[cfg(test)]
mod tests;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use detent_core::approval::{Intent, Policy, Risk, Rule, Ruling, Subject};
use detent_http::reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, LOCATION};
use detent_http::reqwest::{self, Response, Url};
use detent_http::{Bounded, Clients, cause_of, read_body};
use detent_ports::settings::Span;
use detent_ports::{Error, Factory, Screen, Tool, ToolContext, ToolOutput, async_trait};
use encoding_rs::{Encoding, UTF_8};
use schemars::JsonSchema;
use serde::Deserialize;

use self::addresses::Checked;
use crate::blocking::{Stop, blocking};
use crate::builtin::Builtin;
use crate::text;

const LARGEST_BODY: usize = 5_000_000;
const LONGEST_URL: usize = 8000;
const MOST_REDIRECTS: usize = 10;
/// A page names its encoding within this many bytes, by the HTML standard.
const PRESCAN_BYTES: usize = 1024;

/// The `fetch_url` tool.
#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// How long a fetch may take, redirects included. Default: `30s`.
    timeout: Option<Span>,
}

/// Builds `fetch_url` from `[tools.fetch]`.
pub fn factory() -> Factory<Vec<Arc<dyn Tool>>> {
    Factory::new("fetch", |Settings { timeout }, host| {
        let timeout = timeout.unwrap_or(Span::seconds(30)).0;
        Ok(vec![Fetch::new(host.policy.clone(), timeout).offer()])
    })
}

struct Fetch {
    clients: Clients,
    /// These connect only to the addresses in `checked`.
    wary_clients: Clients,
    checked: Arc<Checked>,
    look_up: fn(&str) -> std::io::Result<Vec<IpAddr>>,
    policy: Policy,
    timeout: Duration,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    url: String,
}

#[async_trait]
impl Builtin for Fetch {
    type Arguments = Arguments;
    const NAME: &str = "fetch_url";
    const DESCRIPTION: &str = "Fetches a web page as text.";

    async fn review(&self, arguments: Arguments, _: &ToolContext) -> Result<Intent, Error> {
        Ok(Intent { risk: risk_of(&web_address(None, &arguments.url)?), ..Intent::READS })
    }

    fn subjects(&self, arguments: Arguments) -> Vec<Subject> {
        vec![web_address(None, &arguments.url).map_or(Subject::Unparsed, |url| subject_of(&url))]
    }

    /// As it was parsed, so that a person sees the host that will really be asked.
    async fn preview(&self, arguments: Arguments, _: &ToolContext) -> Option<String> {
        web_address(None, &arguments.url).ok().map(Into::into)
    }

    async fn call(&self, arguments: Arguments, context: &ToolContext) -> Result<ToolOutput, Error> {
        let asked = web_address(None, &arguments.url)?;
        let deadline = context.deadline.min(Instant::now() + self.timeout);
        let late = |_| Error::new(format!("{asked} did not answer in time ({})", Span(self.timeout)));
        let page = tokio::time::timeout_at(deadline.into(), self.download(&asked, deadline)).await.map_err(late)??;
        let screen = context.screen.clone();
        blocking(deadline, move |stop| Ok(page.into_output(&asked, &*screen, stop))).await
    }
}

fn web_address(base: Option<&Url>, text: &str) -> Result<Url, Error> {
    let bad = |why: &dyn std::fmt::Display| {
        Error::new(format!("`url` cannot be fetched: {why}")).hint("write it like https://example.com/page")
    };
    match Url::options().base_url(base).parse(text).map_err(|fault| bad(&fault))? {
        url if url.as_str().len() > LONGEST_URL => Err(bad(&"it is over 8 KB")),
        url if matches!(url.scheme(), "http" | "https") => Ok(url),
        url => Err(bad(&format_args!("its scheme is `{}`", url.scheme()))),
    }
}

fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

fn risk_of(url: &Url) -> Risk {
    Risk::Unconfined(format!("it reaches the host `{}`", host_of(url)))
}

fn subject_of(url: &Url) -> Subject {
    Subject::plain(vec![host_of(url).into(), url.port_or_known_default().unwrap_or_default().to_string()])
}

fn header(response: &Response, name: HeaderName) -> Option<String> {
    response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

impl Fetch {
    fn new(policy: Policy, timeout: Duration) -> Self {
        let checked = Arc::<Checked>::default();
        let (clients, wary_clients) = (Clients::default(), Clients::resolving(checked.clone()));
        Self { clients, wary_clients, checked, look_up: addresses::look_up, policy, timeout }
    }

    /// A name that only a pattern allows is no name that the user has seen. It may lead to an inner address only if
    /// a rule allows that address too.
    async fn clients_for(&self, url: &Url, deadline: Instant) -> Result<&Clients, Error> {
        let runs = |policy: &Policy, url: &Url| {
            policy.judge(Self::NAME, &risk_of(url), || vec![subject_of(url)]) == Ruling::Run
        };
        let rules_whose_host = |is_wanted: fn(&String) -> bool| {
            self.policy.keeping(|rule: &Rule| rule.words().first().is_some_and(is_wanted))
        };
        let is_vouched_for = !runs(&self.policy, url) || runs(&rules_whose_host(|host| !host.contains('*')), url);
        let Some(name) = url.domain().filter(|name| *name != "localhost" && !is_vouched_for) else {
            return Ok(&self.clients);
        };
        let (look_up, owned) = (self.look_up, name.to_owned());
        let found = blocking(deadline, move |_| look_up(&owned).map_err(Error::new)).await;
        for &address in found.iter().flatten().filter(|address| addresses::is_inner(**address)) {
            let mut direct = url.clone();
            if direct.set_ip_host(address.to_canonical()).is_err()
                || !runs(&rules_whose_host(|host| host != "*"), &direct)
            {
                let error = Error::new(format!("`{name}` leads to {address}, which is on this machine or its network"));
                return Err(error.hint(format!("the user can allow `fetch_url({name})`, or that address")));
            }
        }
        self.checked.set(name, found.map_err(|error| error.message));
        Ok(&self.wary_clients)
    }

    async fn download(&self, asked: &Url, deadline: Instant) -> Result<Page, Error> {
        let mut url = asked.clone();
        for _ in 0..=MOST_REDIRECTS {
            let failed = |fault: reqwest::Error| Error::new(cause_of(&fault)).within(host_of(&url));
            let request = self.clients_for(&url, deadline).await?.get(&url).map_err(failed)?.get(url.clone());
            let request = request.header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8");
            let response = request.send().await.map_err(failed)?;
            let status = response.status();
            let Some(location) = header(&response, LOCATION).filter(|_| status.is_redirection()) else {
                let content_type = header(&response, CONTENT_TYPE).unwrap_or_default().to_ascii_lowercase();
                let body = read_body(response, LARGEST_BODY).await.map_err(failed)?;
                return Ok(Page { url, status, content_type, body });
            };
            url = web_address(Some(&url), &location).map_err(|error| Error::new(error.message).within("a redirect"))?;
            self.may_follow(asked, &url)?;
        }
        Err(Error::new(format!("it redirects more than {MOST_REDIRECTS} times")))
    }

    /// The approval of a call covers its own host and port, and the step up to HTTPS there.
    fn may_follow(&self, asked: &Url, next: &Url) -> Result<(), Error> {
        let is_covered = host_of(asked) == host_of(next) && asked.port() == next.port();
        match self.policy.judge(Self::NAME, &risk_of(next), || vec![subject_of(next)]) {
            Ruling::Run => Ok(()),
            Ruling::Ask(_) if is_covered => Ok(()),
            Ruling::Ask(_) => {
                let error = Error::new(format!("it redirects to {next}, whose host needs approval"));
                Err(error.hint("fetch that URL to ask for it"))
            }
            Ruling::Deny(why) => Err(Error::new(format!("it redirects to {next}, but {why}"))),
        }
    }
}

struct Page {
    url: Url,
    status: reqwest::StatusCode,
    content_type: String,
    body: Bounded,
}

impl Page {
    fn into_output(self, asked: &Url, screen: &dyn Screen, stop: &Stop) -> ToolOutput {
        let mut output = self.text(screen, stop);
        if self.body.cut {
            text::note(&mut output, "the page goes on past 5 MB, and the rest was not read");
        }
        if self.url != *asked {
            text::note(&mut output, format_args!("redirected to {}", self.url));
        }
        if !self.status.is_success() || output.is_empty() {
            text::note(&mut output, format_args!("HTTP {}", self.status));
        }
        ToolOutput { is_error: !self.status.is_success(), ..output.into() }
    }

    fn text(&self, screen: &dyn Screen, stop: &Stop) -> String {
        let bytes = &self.body.bytes;
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(PRESCAN_BYTES)]).to_ascii_lowercase();
        let looks_like_html = ["<!doctype html", "<html"].iter().any(|tag| start.trim_start().starts_with(tag));
        let is_html = self.content_type.contains("html") || (self.content_type.is_empty() && looks_like_html);
        let in_page = || charset(&start).filter(|_| is_html).map(Encoding::output_encoding);
        let decoded = charset(&self.content_type).or_else(in_page).unwrap_or(UTF_8).decode(bytes).0;
        if start.starts_with("%pdf-") || (text::is_binary(bytes) && text::is_binary(decoded.as_bytes())) {
            return format!("[{} bytes of binary data, of type `{}`]", bytes.len(), self.content_type);
        }
        let source = text::readable(decoded.into_owned().into_bytes());
        let source = if self.body.cut { text::before_gap(source, screen) } else { source };
        if is_html { html::to_text(&source, &self.url, stop) } else { source }
    }
}

/// The encoding after the first `charset=`.
fn charset(text: &str) -> Option<&'static Encoding> {
    let label = text.split_once("charset=")?.1.trim_start_matches(['"', '\'', ' ']);
    Encoding::for_label(label.split(['"', '\'', ' ', ';', '>', '/']).next()?.as_bytes())
}

//! `base_url` as people type it.

use std::net::IpAddr;

use detent_ports::Error;
use reqwest::Url;

use crate::Api;

/// The URL that a format's paths are added to.
#[derive(Debug, Clone)]
pub(crate) struct BaseUrl(Url);

impl BaseUrl {
    pub fn parse(typed: &str, api: &Api) -> Result<Self, Error> {
        // The text is not repeated, since it may hold a key.
        let bad = |why: &dyn std::fmt::Display| {
            Error::new(format!("`base_url` is no HTTP address ({why})")).hint("write it like `https://api.example.com`")
        };
        let typed = typed.trim();
        let mut url =
            if typed.contains("://") { Url::parse(typed) } else { with_scheme(typed) }.map_err(|e| bad(&e))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(bad(&format_args!("its scheme is `{}`", url.scheme())));
        }
        let path = url.path().trim_end_matches('/');
        let root = match path.strip_suffix(api.path) {
            Some(root) => root.to_owned(),
            None if path.is_empty() || (api.version_after_prefix && !path.ends_with("/v1")) => format!("{path}/v1"),
            None => path.to_owned(),
        };
        url.set_path(&root);
        url.set_fragment(None);
        Ok(Self(url))
    }

    pub fn join(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}{path}", self.0.path().trim_end_matches('/')));
        url
    }

    pub fn url(&self) -> &Url {
        &self.0
    }
}

/// Only this machine is assumed to speak plain HTTP.
fn with_scheme(typed: &str) -> Result<Url, <Url as std::str::FromStr>::Err> {
    let plain = Url::parse(&format!("http://{typed}"))?;
    let host = plain.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback() || ip.is_unspecified());
    if local { Ok(plain) } else { Url::parse(&format!("https://{typed}")) }
}

/// A URL for a message: without the password and the query.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn endpoint(typed: &str, version_after_prefix: bool) -> Result<String, Error> {
        let api =
            Api { kind: "", path: "/talk", count_path: None, version_after_prefix, key_headers: &[], headers: &[] };
        Ok(BaseUrl::parse(typed, &api)?.join(api.path).into())
    }

    #[test]
    fn the_port_prefix_and_query_are_kept() {
        for (typed, after_prefix, expected) in [
            ("https://a.example", false, "https://a.example/v1/talk"),
            (" HTTPS://a.example:8443//\r\n", true, "https://a.example:8443/v1/talk"),
            ("https://a.example/v1/", true, "https://a.example/v1/talk"),
            ("https://a.example/api/x", true, "https://a.example/api/x/v1/talk"),
            ("https://a.example/d/x?api-version=1#top", false, "https://a.example/d/x/talk?api-version=1"),
            ("https://a.example/talk", true, "https://a.example/talk"),
            ("https://a.example/v2/talk/", true, "https://a.example/v2/talk"),
            ("a.example/v1", false, "https://a.example/v1/talk"),
            ("localhost:11434", false, "http://localhost:11434/v1/talk"),
            ("[::1]:8080", false, "http://[::1]:8080/v1/talk"),
        ] {
            assert_eq!(endpoint(typed, after_prefix).unwrap(), expected);
        }
    }

    #[test]
    fn what_is_no_http_address_is_refused_without_repeating_it() {
        for typed in ["", "ftp://a.example/?key=hush", "http://", "https://a.example:hush"] {
            let error = endpoint(typed, true).unwrap_err().to_string();
            assert!(error.contains("base_url") && !error.contains("hush"), "{error}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_endpoint_is_its_own_base_url(typed in "(https?://)?[a-z]{1,5}(:80)?(/|/v1|/x|\\?q=1|#){0,4}", after: bool) {
            let once = endpoint(&typed, after).unwrap();
            prop_assert_eq!(endpoint(&once, after).unwrap(), once);
        }
    }
}

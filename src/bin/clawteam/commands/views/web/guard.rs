//! Who may use the board. Its messages drive agents that run code, so neither another user of
//! this machine nor another site open in the browser may.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use clawteam::transport::random_hex;

/// With trusted types required, the browser refuses to parse any string as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

#[derive(Clone)]
pub struct Guard {
    token: Arc<str>,
    /// The name that the user gave to listen on.
    host: Arc<str>,
}

impl Guard {
    pub fn new(host: &str) -> Self {
        Self { token: random_hex::<16>().into(), host: host.into() }
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// Takes the same time however much of the token is right.
    fn accepts(&self, given: &str) -> bool {
        let difference =
            given.bytes().zip(self.token.bytes()).fold(0, |all, (one, other)| all | (one ^ other));
        given.len() == self.token.len() && std::hint::black_box(difference) == 0
    }

    /// Any other name could be another site's, pointed at this machine. The port is free, for tunnels.
    fn is_known_as(&self, authority: &str) -> bool {
        authority.parse::<Authority>().is_ok_and(|authority| {
            let name = authority.host().trim_matches(['[', ']']);
            name.parse::<IpAddr>().is_ok()
                || ["localhost", &self.host].iter().any(|own| own.eq_ignore_ascii_case(name))
        })
    }
}

pub async fn require_own_site(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let is_own =
        request.headers().get(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"));
    let mut response = match guard.is_known_as(host) && is_own {
        true => next.run(request).await,
        false => {
            (StatusCode::FORBIDDEN, "The board answers only its own page, at localhost or an IP address.\n")
                .into_response()
        }
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// There is no cookie, since a browser would send it to every other port of this machine too.
pub async fn require_token(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let in_header = request.headers().get(header::AUTHORIZATION);
    let in_header = in_header.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let in_link =
        request.uri().query().and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("token=")));
    match in_header.or(in_link).is_some_and(|token| guard.accepts(token)) {
        true => next.run(request).await,
        false => (
            StatusCode::UNAUTHORIZED,
            "Open the link that `clawteam board serve` printed: it holds the token.\n",
        )
            .into_response(),
    }
}

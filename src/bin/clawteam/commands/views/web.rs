//! The web board: one embedded page, and the few requests that it makes.

mod api;
mod feed;
mod guard;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use axum::{Router, middleware};
use clap::Args;
use clawteam::time::parse_duration;
use clawteam::{Error, Name, Result};
use guard::Guard;
use serde_json::json;

use crate::commands::App;

macro_rules! embedded {
    ($($name:literal),+) => { &[$((concat!("/", $name), include_str!(concat!("web/page/", $name)))),+] };
}

const PAGE: &str = include_str!("web/page/index.html");
/// These hold no team's data, so they need no token.
const ASSETS: &[(&str, &str)] = embedded![
    "style.css",
    "icon.svg",
    "api.js",
    "app.js",
    "attention.js",
    "dialogs.js",
    "dom.js",
    "graph.js",
    "kanban.js",
    "map.js",
    "timeline.js"
];

#[derive(Args)]
#[command(
    after_help = "It prints a link with a new secret token each time.\n\nExample:\n  clawteam board serve api"
)]
pub struct Serve {
    /// The team to open first
    team: Option<Name>,
    /// The port; 0 for any free one
    #[arg(short, long, default_value_t = 8080)]
    port: u16,
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// Seconds between looks on a file system that sends no notifications
    #[arg(short, long, default_value = "2.0", value_parser = parse_duration)]
    interval: Duration,
}

impl Serve {
    pub fn run(self, app: &App) -> Result<()> {
        let clawteam = app.open()?;
        let team = self.team.map(|name| clawteam.team(&name)).transpose()?;
        let (listener, mut address) = listen(self.host.trim(), self.port)?;
        if !address.ip().is_loopback() {
            app.out
                .note("warning: this is plain HTTP, so anyone who can watch the network can take the token");
            app.out.note("hint: listen on 127.0.0.1, and reach it with `ssh -L`");
        }
        match address {
            SocketAddr::V4(any) if any.ip().is_unspecified() => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(any) if any.ip().is_unspecified() => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        let guard = Guard::new(self.host.trim());
        let chosen = team.map(|team| format!("&team={}", team.name())).unwrap_or_default();
        let url = format!("http://{address}/?token={}{chosen}", guard.token());
        app.out.event(&json!({ "url": url, "port": address.port(), "token": guard.token() }), |_| {
            format!("The board is at {url}\nPress Ctrl-C to stop.")
        })?;

        let private =
            api::routes(clawteam, self.interval).route("/", get(async || axum::response::Html(PAGE)));
        let private =
            private.route_layer(middleware::from_fn_with_state(guard.clone(), guard::require_token));
        let all =
            assets().merge(private).layer(middleware::from_fn_with_state(guard, guard::require_own_site));
        super::block_on(async {
            let serving = async { axum::serve(tokio::net::TcpListener::from_std(listener)?, all).await };
            serving.await.map_err(|cause| Error::io("serve the board", cause))
        })
    }
}

fn listen(host: &str, port: u16) -> Result<(TcpListener, SocketAddr)> {
    let listening = TcpListener::bind((host.trim_matches(['[', ']']), port)).and_then(|listener| {
        listener.set_nonblocking(true)?;
        // Connections inherit it. Without it, a small event can wait 40 ms for the last one's ack.
        rustix::net::sockopt::set_tcp_nodelay(&listener, true)?;
        listener.local_addr().map(|address| (listener, address))
    });
    listening.map_err(|cause| {
        Error::io(format!("listen on port {port} of {host}"), cause).hint("choose another --port or --host")
    })
}

fn assets() -> Router {
    ASSETS.iter().fold(Router::new(), |router, &(path, body)| {
        let kind = match path.rsplit('.').next() {
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        router.route(path, get(async move || ([(CONTENT_TYPE, kind)], body)))
    })
}

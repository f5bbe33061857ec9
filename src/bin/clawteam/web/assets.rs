//! The files of `page/`, which are compiled in so that the binary is all that has to be installed.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::response::Html;
use axum::routing::get;

const PAGE: &str = include_str!("page/index.html");

/// Pairs each file's path in a URL with its text.
macro_rules! embedded {
    ($($name:literal,)+) => {
        &[$((concat!("/", $name), include_str!(concat!("page/", $name)))),+]
    };
}

const PUBLIC_FILES: &[(&str, &str)] = embedded![
    "style.css",
    "icon.svg",
    "api.js",
    "app.js",
    "dialogs.js",
    "dom.js",
    "form.js",
    "overview.js",
    "words.js",
    "panels/agents.js",
    "panels/attention.js",
    "panels/graph.js",
    "panels/kanban.js",
    "panels/messages.js",
    "panels/tasks.js",
];

pub fn page() -> Router {
    Router::new().route("/", get(Html(PAGE)))
}

/// What the page loads. The browser asks for these without the token, and they hold no team's data.
pub fn public_files() -> Router {
    let mut router = Router::new();
    for &(path, text) in PUBLIC_FILES {
        let headers = [(CONTENT_TYPE, content_type(path))];
        router = router.route(path, get((headers, text)));
    }
    router
}

fn content_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}

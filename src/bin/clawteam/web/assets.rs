//! The files of `page/`, which are compiled in so that the binary is all that has to be installed.

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use include_dir::{Dir, include_dir};

const PAGE: &str = include_str!("page/index.html");

/// Cargo notices a change to any of these files, and so a new one as soon as another refers to it.
static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/bin/clawteam/web/page");

pub fn page() -> Router {
    Router::new().route("/", get(Html(PAGE)))
}

/// What the page loads. The browser asks for these without the token, and they hold no team's data.
pub fn public_files() -> Router {
    Router::new().route("/{*path}", get(public_file))
}

async fn public_file(Path(path): Path<String>) -> Response {
    let content_type = match path.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    match FILES.get_file(&path) {
        Some(file) => ([(CONTENT_TYPE, content_type)], file.contents()).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

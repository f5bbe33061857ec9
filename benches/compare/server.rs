//! A running web board.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::rig::{Host, Running};

pub struct Server {
    pub process: Running,
    link: Value,
}

impl Server {
    pub fn of(host: &Host) -> Self {
        let mut process = host.start("--json board serve t --port 0");
        Self { link: serde_json::from_str(&process.line()).unwrap(), process }
    }

    /// Sends `METHOD PATH [BODY]`, and gives the body of the response.
    pub fn request(&self, line: &str) -> BufReader<TcpStream> {
        let mut words = line.splitn(3, ' ');
        let [method, path, body] = [(); 3].map(|()| words.next().unwrap_or_default());
        let (port, token) =
            (self.link["port"].as_u64().unwrap() as u16, self.link["token"].as_str().unwrap());
        let headers =
            format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json");
        let request =
            format!("{method} {path} HTTP/1.0\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = BufReader::new(stream);
        let head: Vec<_> =
            (&mut response).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        assert!(head[0].contains(" 20"), "{path}: {}", head[0]);
        response
    }
}

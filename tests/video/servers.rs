//! An RTSP camera and a model hub, on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

/// The lines of one request.
fn request(connection: &TcpStream) -> Vec<String> {
    BufReader::with_capacity(1, connection)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect()
}

fn header<'r>(request: &'r [String], name: &str) -> Option<&'r str> {
    request
        .iter()
        .filter_map(|line| line.split_once(": "))
        .find(|(key, _)| key.eq_ignore_ascii_case(name))
        .map(|(_, value)| value)
}

/// Sends an MPEG transport stream to one viewer after another, to each for its `rounds`, with a `pause` after each packet.
/// Gives its port.
pub fn camera(stream: Vec<u8>, rounds: &[usize], pause: Duration) -> u16 {
    let (listener, rounds) = (TcpListener::bind("127.0.0.1:0").unwrap(), rounds.to_vec());
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        rounds.into_iter().for_each(|rounds| show(listener.accept().unwrap().0, &stream, rounds, pause))
    });
    port
}

fn show(mut viewer: TcpStream, stream: &[u8], rounds: usize, pause: Duration) {
    loop {
        let asked = request(&viewer);
        let description =
            "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 33\r\na=control:video\r\n";
        let rest = match asked[0].split(' ').next().unwrap() {
            "DESCRIBE" => format!(
                "Content-Type: application/sdp\r\nContent-Length: {}\r\n\r\n{description}",
                description.len()
            ),
            "SETUP" => "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n".into(),
            _ => "\r\n".into(),
        };
        write!(viewer, "RTSP/1.0 200 OK\r\nCSeq: {}\r\n{rest}", header(&asked, "CSeq").unwrap()).unwrap();
        if asked[0].starts_with("PLAY") {
            break;
        }
    }
    let payloads = stream.chunks(7 * 188);
    for (payload, number) in payloads.clone().cycle().take(rounds * payloads.len()).zip(0_u16..) {
        let (length, number) = ((12 + payload.len() as u16).to_be_bytes(), number.to_be_bytes());
        if viewer
            .write_all(&[&[b'$', 0][..], &length, &[0x80, 33], &number, &[0; 8], payload].concat())
            .is_err()
        {
            return;
        }
        std::thread::sleep(pause);
    }
}

/// Has `makers/blobs`, and ends after one download of it. Gives its address.
pub fn hub(model: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().map_while(Result::ok) {
            let asked = request(&client);
            let listing =
                br#"{"sha": "abc", "siblings": [{"rfilename": "README.md"}, {"rfilename": "small.onnx"}]}"#;
            let (status, body) = match asked[0].split(' ').nth(1).unwrap() {
                "/api/models/makers/blobs/revision/main" => (200, &listing[..]),
                "/makers/blobs/resolve/main/small.onnx" => (200, &model[..]),
                _ => (404, &[][..]),
            };
            write!(
                client,
                "HTTP/1.1 {status} \r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            )
            .unwrap();
            client.write_all(body).unwrap();
            if body == model {
                return;
            }
        }
    });
    address
}

//! A lean keep-alive HTTP/1.1 client, so that the generator takes little from what it measures.

use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::time::Duration;

use httparse::Status;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const FIRST_BUFFER: usize = 2048;
const LARGEST_BUFFER: usize = 64 << 10;

pub struct Connection {
    stream: TcpStream,
    buffer: Vec<u8>,
    /// The part of `buffer` that has been read but not parsed.
    start: usize,
    end: usize,
    reusable: bool,
}

enum Framing {
    Length(usize),
    Chunked,
    UntilClose,
}

struct Head {
    length: usize,
    status: u16,
    framing: Framing,
    keep_alive: bool,
}

fn malformed<E>(_: E) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "malformed reply")
}

fn parse_head(bytes: &[u8]) -> io::Result<Option<Head>> {
    let mut headers = [const { MaybeUninit::uninit() }; 128];
    let mut response = httparse::Response::new(&mut []);
    let parser = httparse::ParserConfig::default();
    let parsed = parser.parse_response_with_uninit_headers(&mut response, bytes, &mut headers);
    let (Status::Complete(length), Some(status)) = (parsed.map_err(malformed)?, response.code)
    else {
        return Ok(None);
    };
    let mut head = Head {
        length,
        status,
        framing: Framing::UntilClose,
        keep_alive: response.version == Some(1),
    };
    for header in response.headers {
        let is = |name: &str| header.name.eq_ignore_ascii_case(name);
        if is("content-length") && !matches!(head.framing, Framing::Chunked) {
            let digits = str::from_utf8(header.value).map_err(malformed)?;
            head.framing = Framing::Length(digits.parse().map_err(malformed)?);
        } else if is("transfer-encoding") {
            head.framing = Framing::Chunked;
        } else if is("connection") {
            head.keep_alive = !header.value.eq_ignore_ascii_case(b"close");
        }
    }
    if matches!(status, 204 | 304) {
        head.framing = Framing::Length(0);
    }
    Ok(Some(head))
}

impl Connection {
    pub async fn open(address: SocketAddr) -> io::Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, buffer: vec![0; FIRST_BUFFER], start: 0, end: 0, reusable: true })
    }

    /// Whether the last exchange ended cleanly and the server has been silent since. This makes
    /// no system call unless something has arrived.
    pub fn is_reusable(&self) -> bool {
        self.reusable
            && self.stream.try_read(&mut [0]).is_err_and(|e| e.kind() == ErrorKind::WouldBlock)
    }

    /// Sends a request, reads its reply to the last byte, and gives the status.
    pub async fn exchange(
        &mut self,
        request: &[u8],
        mut body: impl FnMut(&[u8]),
    ) -> io::Result<u16> {
        self.reusable = false;
        self.stream.write_all(request).await?;
        self.fill().await?;
        let head = loop {
            match parse_head(self.unparsed())? {
                // An interim reply, such as Early Hints, comes before the real one.
                Some(Head { status: 100 | 102..200, length, .. }) => self.start += length,
                Some(head) => break head,
                None => self.fill().await?,
            }
        };
        self.start += head.length;
        match head.framing {
            _ if request.starts_with(b"HEAD ") => {}
            Framing::Length(length) => self.pass(length, &mut body).await?,
            Framing::Chunked => self.pass_chunks(&mut body).await?,
            Framing::UntilClose => {
                return match self.pass(usize::MAX, &mut body).await {
                    Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(error),
                    _ => Ok(head.status),
                };
            }
        }
        self.reusable = head.keep_alive && self.unparsed().is_empty();
        Ok(head.status)
    }

    /// Whoever closes first cannot use the port again for a minute, so the server gets to.
    pub async fn await_close(mut self) {
        let _ = tokio::time::timeout(Duration::from_secs(1), self.stream.read(&mut [0])).await;
    }

    fn unparsed(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    async fn fill(&mut self) -> io::Result<()> {
        if self.end == self.buffer.len() && self.end < LARGEST_BUFFER {
            self.buffer.resize(self.end * 2, 0);
        }
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if self.end == self.buffer.len() {
            return Err(malformed(()));
        }
        match self.stream.read(&mut self.buffer[self.end..]).await? {
            0 => return Err(io::Error::new(ErrorKind::UnexpectedEof, "connection closed")),
            read => self.end += read,
        }
        Ok(())
    }

    async fn pass(&mut self, mut length: usize, body: &mut impl FnMut(&[u8])) -> io::Result<()> {
        loop {
            let available = length.min(self.unparsed().len());
            body(&self.unparsed()[..available]);
            self.start += available;
            length -= available;
            if length == 0 {
                return Ok(());
            }
            self.fill().await?;
        }
    }

    async fn pass_chunks(&mut self, body: &mut impl FnMut(&[u8])) -> io::Result<()> {
        loop {
            match httparse::parse_chunk_size(self.unparsed()).map_err(malformed)? {
                Status::Partial => self.fill().await?,
                Status::Complete((used, 0)) => {
                    self.start += used;
                    // Trailers end with an empty line.
                    while self.skip_line().await? > 2 {}
                    return Ok(());
                }
                Status::Complete((used, size)) => {
                    self.start += used;
                    self.pass(size.try_into().map_err(malformed)?, body).await?;
                    self.skip_line().await?;
                }
            }
        }
    }

    async fn skip_line(&mut self) -> io::Result<usize> {
        loop {
            if let Some(last) = self.unparsed().iter().position(|byte| *byte == b'\n') {
                self.start += last + 1;
                return Ok(last + 1);
            }
            self.fill().await?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Serves `reply` in pieces of `step` bytes; gives the status, the body and reusability.
    async fn fetch(reply: &[u8], step: usize) -> io::Result<(u16, Vec<u8>, bool)> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let mut client = Connection::open(listener.local_addr()?).await?;
        let server = async {
            let mut stream = crate::http::accept(&listener).await;
            stream.read_exact(&mut [0]).await.unwrap();
            for piece in reply.chunks(step) {
                stream.write_all(piece).await.unwrap();
                tokio::task::yield_now().await;
            }
        };
        let mut body = Vec::new();
        let (status, ()) = tokio::join!(client.exchange(b"?", |part| body.extend(part)), server);
        Ok((status?, body, client.reusable))
    }

    #[tokio::test]
    async fn reads_every_framing_however_it_is_split() {
        let replies: [(&[u8], bool); 5] = [
            (b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello", true),
            (b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello", true),
            (b"HTTP/1.1 200 OK\r\ncontent-length: 5\r\nConnection: close\r\n\r\nhello", false),
            (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\nA: b\r\n\r\n", true),
            (b"HTTP/1.0 200 OK\r\n\r\nhello", false),
        ];
        for (reply, reusable) in replies {
            for step in [1, 2, 7, 1000] {
                assert_eq!(fetch(reply, step).await.unwrap(), (200, b"hello".to_vec(), reusable));
            }
        }
    }

    #[tokio::test]
    async fn reads_a_body_larger_than_its_buffer() {
        let reply =
            [&b"HTTP/1.1 200 OK\r\nContent-Length: 300000\r\n\r\n"[..], &vec![7; 300_000]].concat();
        assert_eq!(fetch(&reply, 50_000).await.unwrap(), (200, vec![7; 300_000], true));
    }

    #[tokio::test]
    async fn a_cut_body_is_a_failure() {
        let error =
            fetch(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhello", 1000).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnexpectedEof);
    }
}

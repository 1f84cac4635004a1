//! Counts the HTTP/1 requests in a stream of bytes, without changing it.

use httparse::Status;

const LONGEST_HEAD: usize = 64 << 10;

#[derive(Default)]
pub struct RequestCounter {
    head: Vec<u8>,
    body_left: usize,
    /// The stream is not HTTP/1 with plain lengths. It passes uncounted, and so unproven.
    opaque: bool,
}

impl RequestCounter {
    /// The number of request heads that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8]) -> u64 {
        if self.opaque {
            return 0;
        }
        self.head.extend_from_slice(bytes);
        let mut count = 0;
        loop {
            let body = self.body_left.min(self.head.len());
            self.head.drain(..body);
            self.body_left -= body;
            match next_request(&self.head) {
                Some(Status::Complete(length)) => self.body_left = length,
                Some(Status::Partial) if self.head.len() < LONGEST_HEAD => return count,
                _ => {
                    *self = Self { opaque: true, ..Self::default() };
                    return count;
                }
            }
            count += 1;
        }
    }
}

/// The length of the first request, with its body.
fn next_request(bytes: &[u8]) -> Option<Status<usize>> {
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut headers);
    let Status::Complete(head) = request.parse(bytes).ok()? else { return Some(Status::Partial) };
    let length =
        request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let body = length.map_or(Some(0), |header| str::from_utf8(header.value).ok()?.parse().ok())?;
    head.checked_add(body).map(Status::Complete)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_requests_however_they_are_split_and_not_those_in_a_body() {
        let stream = b"GET / HTTP/1.1\r\n\r\nPOST / HTTP/1.1\r\nContent-Length: 18\r\n\r\n\
                       GET / HTTP/1.1\r\n\r\nGET /last HTTP/1.1\r\nHost: a\r\n\r\n";
        for step in 1..=stream.len() {
            let mut counter = RequestCounter::default();
            assert_eq!(stream.chunks(step).map(|piece| counter.feed(piece)).sum::<u64>(), 3);
        }
    }

    #[test]
    fn counts_nothing_in_another_protocol() {
        let mut counter = RequestCounter::default();
        assert_eq!(counter.feed(&[0, 1, 2]) + counter.feed(b"GET / HTTP/1.1\r\n\r\n"), 0);
    }
}

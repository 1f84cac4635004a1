//! Unary gRPC's framing and statuses, on top of [`crate::http2`].

use anyhow::{Context, bail};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use prost::Message;

use crate::http::{self, Request, Response};

pub const CONTENT: &str = "application/grpc";
pub const STATUS: &str = "grpc-status";
pub const WORDS: &str = "grpc-message";
const LARGEST_QUESTION: usize = 4 << 20;

#[derive(Clone, Copy)]
pub enum Code {
    Ok = 0,
    InvalidArgument = 3,
    Unimplemented = 12,
    Unavailable = 14,
}

/// An uncompressed message, after its length.
pub fn frame(message: &[u8]) -> Bytes {
    let length = u32::try_from(message.len()).expect("bodies are limited");
    [&[0][..], &length.to_be_bytes(), message].concat().into()
}

pub fn decode<M: Message + Default>(framed: &[u8]) -> anyhow::Result<M> {
    let [0, _, _, _, _, message @ ..] = framed else { bail!("this is not one plain message") };
    Ok(M::decode(message)?)
}

pub fn is_call(request: &Request) -> bool {
    let kind = request.headers().get(CONTENT_TYPE);
    kind.is_some_and(|kind| kind.as_bytes().starts_with(CONTENT.as_bytes()))
}

/// The message of a call to `method`, or the refusal to answer with.
pub async fn question<M: Message + Default>(request: Request, method: &str) -> Result<M, Response> {
    if request.uri().path() != method {
        return Err(failure(Code::Unimplemented, &format!("try {method}")));
    }
    let body = Limited::new(request.into_body(), LARGEST_QUESTION).collect().await.ok();
    let message = body.context("the message is cut short").and_then(|b| decode(&b.to_bytes()));
    message.map_err(|error| failure(Code::InvalidArgument, &error.to_string()))
}

fn reply(code: Code, body: Bytes) -> Response {
    let mut response = http::reply(StatusCode::OK, CONTENT, body);
    response.headers_mut().insert(STATUS, (code as u16).into());
    response
}

pub fn answer(message: &impl Message) -> Response {
    reply(Code::Ok, frame(&message.encode_to_vec()))
}

pub fn failure(code: Code, words: &str) -> Response {
    let mut response = reply(code, Bytes::new());
    if let Ok(words) = HeaderValue::from_str(words) {
        response.headers_mut().insert(WORDS, words);
    }
    response
}

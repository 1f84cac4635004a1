//! What the built-in apps are asked, over HTTP and over gRPC. `demo.proto` has the same messages.

pub const BFF_PATH: &str = "/kungfutest/";
pub const BACKEND_PATH: &str = "/version";
pub const BFF_METHOD: &str = "/meshcost.Bff/Greet";
pub const BACKEND_METHOD: &str = "/meshcost.Backend/Version";

/// A BFF that opens a connection for each request answers so when it has no port to do it from.
pub const NO_PORTS_STATUS: u16 = 599;

#[derive(Clone, prost::Message)]
pub struct Question {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(uint32, tag = "2")]
    pub payload: u32,
}

#[derive(Clone, prost::Message)]
pub struct Answer {
    #[prost(string, tag = "1")]
    pub version: String,
    #[prost(string, tag = "2")]
    pub id: String,
    #[prost(string, tag = "3")]
    pub response: String,
    #[prost(string, tag = "4")]
    pub payload: String,
}

impl Question {
    pub fn encoded(&self) -> Vec<u8> {
        prost::Message::encode_to_vec(self)
    }
}

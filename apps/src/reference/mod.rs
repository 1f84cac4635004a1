//! The reference mesh: a small mTLS sidecar, its injector and its traffic redirection.
//!
//! It lets `--local` work with nothing installed, adds known costs for calibration, and gives the
//! tests real injection. It is no model of any real mesh, and nothing to carry real traffic.

mod burden;
mod framing;
pub mod identity;
pub mod injector;
pub(crate) mod redirect;
pub(crate) mod sidecar;

/// Holds a sidecar's [`identity::Identity`] as JSON.
pub const IDENTITY_VARIABLE: &str = "MESHCOST_IDENTITY";

pub const METRICS_PORT: u16 = 4591;
const OUTBOUND_PORT: u16 = 4540;
const INBOUND_PORT: u16 = 4543;

/// The sidecar's own connections are not redirected.
const PROXY_UID: u32 = 4500;

//! Sends a pod's traffic on the application's ports through the sidecar.
//!
//! It speaks nftables' netlink protocol itself, since the image holds no program but meshcost and
//! the crates for this need C libraries to build. The numbers are those of the kernel's
//! `linux/netfilter/nf_tables.h`. The rules are:
//!
//! ```text
//! prerouting: tcp dport APP redirect to INBOUND
//! output:     tcp dport APP meta skuid != PROXY redirect to OUTBOUND
//! ```

use anyhow::Context;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketType, netlink};

use super::{INBOUND_PORT, OUTBOUND_PORT, PROXY_UID};

const TABLE: &str = "meshcost";
const REGISTER: u32 = 1;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Redirect nothing, so that the pod only looks meshed
    #[arg(long)]
    bypass: bool,
    #[arg(long, value_delimiter = ',')]
    ports: Vec<u16>,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    const PREROUTING: u32 = 0;
    const OUTPUT: u32 = 3;
    const META_SKUID: u32 = 10;
    const NEW_TABLE: u16 = 0;

    let not_the_proxy = [load_meta(META_SKUID), compare(false, &PROXY_UID.to_ne_bytes())].concat();
    let mut changes = vec![change(NEW_TABLE, &[text(1, TABLE)])];
    if !options.bypass {
        changes.extend(chain("output", OUTPUT, &not_the_proxy, &options.ports, OUTBOUND_PORT));
        changes.extend(chain("prerouting", PREROUTING, &[], &options.ports, INBOUND_PORT));
    }
    commit(&changes).context("cannot set the nftables rules; the node's kernel needs nft_redir")
}

/// A NAT chain, and a rule for each port.
fn chain(name: &str, hook: u32, condition: &[u8], ports: &[u16], to_port: u16) -> Vec<Vec<u8>> {
    const NEW_CHAIN: u16 = 3;
    const NEW_RULE: u16 = 6;
    const NAT_PRIORITY: i32 = -100;
    const META_L4PROTO: u32 = 16;
    const TCP: u8 = 6;
    const TRANSPORT_HEADER: u32 = 2;

    let hook = nested(4, &[number(1, hook), number(2, NAT_PRIORITY.cast_unsigned())]);
    let destination_port =
        [number(1, REGISTER), number(2, TRANSPORT_HEADER), number(3, 2), number(4, 2)];
    let rule = |port: &u16| [
        load_meta(META_L4PROTO),
        compare(true, &[TCP]),
        expression("payload", &destination_port),
        compare(true, &port.to_be_bytes()),
        condition.to_vec(),
        expression(
            "immediate",
            &[number(1, REGISTER), nested(2, &[attribute(1, &to_port.to_be_bytes())])],
        ),
        expression("redir", &[number(1, REGISTER)]),
    ];
    let new_rule = |port| change(NEW_RULE, &[text(1, TABLE), text(2, name), nested(4, &rule(port))]);
    let new_chain = change(NEW_CHAIN, &[text(1, TABLE), text(3, name), hook, text(7, "nat")]);
    [new_chain].into_iter().chain(ports.iter().map(new_rule)).collect()
}

fn load_meta(key: u32) -> Vec<u8> {
    expression("meta", &[number(1, REGISTER), number(2, key)])
}

fn compare(equal: bool, value: &[u8]) -> Vec<u8> {
    expression(
        "cmp",
        &[number(1, REGISTER), number(2, (!equal).into()), nested(3, &[attribute(1, value)])],
    )
}

fn expression(name: &str, fields: &[Vec<u8>]) -> Vec<u8> {
    nested(1, &[text(1, name), nested(2, fields)])
}

fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let length = u16::try_from(4 + value.len()).expect("the rules are short");
    let mut bytes = [&length.to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

fn nested(kind: u16, attributes: &[Vec<u8>]) -> Vec<u8> {
    attribute(kind | 0x8000, &attributes.concat())
}

fn number(kind: u16, value: u32) -> Vec<u8> {
    attribute(kind, &value.to_be_bytes())
}

fn text(kind: u16, value: &str) -> Vec<u8> {
    attribute(kind, &[value.as_bytes(), &[0]].concat())
}

const NFTABLES: u8 = 10;
const REQUEST: u16 = 0x1;

fn message(kind: u16, flags: u16, header: [u8; 4], attributes: &[u8]) -> Vec<u8> {
    let length = u32::try_from(20 + attributes.len()).expect("the rules are short");
    [
        &length.to_ne_bytes()[..],
        &kind.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
        &header,
        attributes,
    ]
    .concat()
}

fn change(kind: u16, attributes: &[Vec<u8>]) -> Vec<u8> {
    const ACK_CREATE_APPEND: u16 = 0x4 | 0x400 | 0x800;
    const IPV4: u8 = 2;
    message(
        u16::from(NFTABLES) << 8 | kind,
        REQUEST | ACK_CREATE_APPEND,
        [IPV4, 0, 0, 0],
        &attributes.concat(),
    )
}

/// Applies the changes as one transaction.
fn commit(changes: &[Vec<u8>]) -> std::io::Result<()> {
    const BATCH_BEGIN: u16 = 16;
    const BATCH_END: u16 = 17;
    let bracket = |kind| message(kind, REQUEST, [0, 0, 0, NFTABLES], &[]);
    let socket = net::socket(AddressFamily::NETLINK, SocketType::RAW, Some(netlink::NETFILTER))?;
    let batch = [bracket(BATCH_BEGIN), changes.concat(), bracket(BATCH_END)].concat();
    net::send(&socket, &batch, SendFlags::empty())?;
    for _ in changes {
        // A header of 16 bytes, then an error number that is 0 for success.
        let mut answer = [0; 20];
        net::recv(&socket, &mut answer, RecvFlags::DONTWAIT)?;
        let [.., a, b, c, d] = answer;
        if let error @ ..0 = i32::from_ne_bytes([a, b, c, d]) {
            return Err(std::io::Error::from_raw_os_error(-error));
        }
    }
    Ok(())
}

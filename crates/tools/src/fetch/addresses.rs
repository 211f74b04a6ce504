//! Where a host's name leads. Whoever owns a name can point it at this machine or its network.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::sync::Mutex;

use detent_http::reqwest::dns::{Addrs, Name, Resolve, Resolving};

pub(super) fn look_up(name: &str) -> io::Result<Vec<IpAddr>> {
    Ok((name, 0).to_socket_addrs()?.map(|address| address.ip()).collect())
}

/// Whether an address is of this machine, a private network or the local link.
pub(super) fn is_inner(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            // 0/8 is this host. 100.64/10 is shared within a carrier, a cloud or a VPN.
            let is_reserved = matches!(address.octets(), [0, ..] | [100, 64..128, ..]);
            is_reserved || address.is_loopback() || address.is_private() || address.is_link_local()
        }
        IpAddr::V6(address) => match address.segments() {
            // NAT64 passes it on to the IPv4 address at its end.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_inner(Ipv4Addr::from_bits(address.to_bits() as u32).into()),
            _ => {
                address.is_loopback()
                    || address.is_unspecified()
                    || address.is_unique_local()
                    || address.is_unicast_link_local()
            }
        },
    }
}

/// Gives each name the addresses that were checked for it, since a second look-up could get another answer.
#[derive(Default)]
pub(super) struct Checked(Mutex<HashMap<String, Result<Vec<IpAddr>, String>>>);

impl Checked {
    /// A failed look-up is kept too: it fails a direct connection, and leaves the name to a proxy.
    pub fn set(&self, name: &str, found: Result<Vec<IpAddr>, String>) {
        crate::lock(&self.0).insert(name.into(), found);
    }
}

impl Resolve for Checked {
    fn resolve(&self, name: Name) -> Resolving {
        let checked = crate::lock(&self.0).get(name.as_str()).cloned();
        Box::pin(async move {
            let addresses = match checked {
                Some(found) => found?,
                // The name of a proxy.
                None => tokio::task::spawn_blocking(move || look_up(name.as_str())).await??,
            };
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

//! TCP and the router against the conformance suite.

mod network;

use rcoll_transports::conformance;
use rcoll_transports::net::Settings;
use rcoll_transports::router::Routed;

#[test]
fn tcp_conforms() {
    conformance::check(|_, _| network::tcp(&Settings::default()));
}

#[test]
fn a_pair_of_transports_conforms() {
    let tcp = || network::tcp(&Settings::default());
    conformance::check_on_hosts(2, |_, _| Ok(Box::new(Routed::new(tcp()?, tcp()?))));
}

//! mDNS and `cedro discover`. They run only in a network namespace, which `discover.py` fills.

use std::process::Command;

use crate::Folder;

fn in_a_namespace(scenario: &str) {
    let folder = Folder::with(&[("discover.py", include_str!("discover.py"))]);
    let output = Command::new("unshare")
        .args(["--user", "--map-root-user", "--net"])
        .args(["/usr/bin/python3", "discover.py"])
        .args([env!("CARGO_BIN_EXE_cedro"), scenario])
        .env_remove("CEDRO_TOKEN")
        .current_dir(&folder.0)
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
}

#[test]
fn zeroconf_sees_services_come_and_go() {
    in_a_namespace("come_and_go");
}

#[test]
fn a_gateway_is_announced_only_if_asked_and_where_it_listens() {
    in_a_namespace("only_where_reachable");
}

#[test]
fn the_text_of_others_is_listed_as_text() {
    in_a_namespace("odd_text");
}

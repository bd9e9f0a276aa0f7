//! Secrets and TLS.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::{IDLE, Wire, eventually, named, numbered, peer};
use crate::rig::{ECHO, Rig};

const TOKEN: [&str; 1] = ["Authorization: Bearer sesame-token"];

#[test]
fn the_secret_is_proved_and_never_sent() {
    let source = Rig::new(IDLE, &(named("source") + "secret = 'sesame'"));
    let wire = Wire::to(source.address());
    let dialling = |secret| Rig::new(ECHO, &(named("sink") + secret + &peer(wire.address())));
    for secret in ["secret = 'barley'\n", ""] {
        let sink = dialling(secret);
        eventually("a reason", || {
            sink.health(&[]).contains("different secrets")
        });
        assert_eq!(sink.links()["gateways"], json!([]));
    }
    assert_eq!(source.links()["links"], json!([]));
    assert!(source.metric("cedro_link_refused_total") >= 2.0);

    let sink = dialling("secret = 'sesame'\n");
    sink.await_reach("source", true);
    source.post(numbered([1]));
    assert_eq!(sink.settled(), json!([1]));
    assert!(wire.has_carried("source") && !wire.has_carried("sesame"));
}

#[test]
fn the_token_serves_as_the_secret() {
    let source = Rig::new(
        IDLE,
        &format!("token = 'sesame-token'\n{}", named("source")),
    );
    let stranger = Rig::new(ECHO, &peer(source.address()));
    eventually("a reason", || {
        stranger.health(&[]).contains("different secrets")
    });
    let config = format!("token = 'sesame-token'\n{}", peer(source.address()));
    let sink = Rig::new(ECHO, &config);
    eventually("a link", || sink.health(&TOKEN) == "\"ok\"");
    source.ask("GET /links", "").expect(401, "token");
}

#[test]
fn asking_for_a_link_opens_nothing_else() {
    let rig = Rig::new(IDLE, "token = 'sesame-token'");
    let upgrade = ["Upgrade: cedro-link/1"];
    rig.ask_with("GET /queries", &upgrade, "").expect(401, "");
    rig.ask_with("DELETE /links/a", &upgrade, "")
        .expect(401, "");
    rig.ask_with("GET /links", &["Upgrade: websocket"], "")
        .expect(401, "");
    let later = ["Upgrade: cedro-link/2"];
    rig.ask_with("GET /links", &later, "")
        .expect(426, "same version");
}

/// A certificate for loopback, signed by `ca` or else by itself.
fn certify(folder: &Path, name: &str, ca: Option<&str>) {
    let mut arguments = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={name} \
         -keyout {name}.key -out {name}.pem"
    );
    if let Some(ca) = ca {
        arguments += &format!(
            " -CA {ca}.pem -CAkey {ca}.key -addext subjectAltName=IP:127.0.0.1 \
             -addext basicConstraints=CA:FALSE"
        );
    }
    let mut openssl = Command::new("openssl");
    let made = openssl.args(arguments.split(' ')).current_dir(folder);
    assert!(made.output().expect("openssl").status.success());
}

#[test]
fn with_a_certificate_links_are_encrypted_and_the_api_stays() {
    let tls = "tls = { certificate = 'own.pem', key = 'own.key' }";
    let mut source = Rig::stopped(IDLE, &(named("source") + tls));
    for (name, ca) in [("ca", None), ("other", None), ("own", Some("ca"))] {
        certify(&source.path(""), name, ca);
    }
    source.start();
    let wire = Wire::to(source.address());
    let trusting = |ca: &str| {
        let tls = format!("tls.ca = '{}'\n", source.path(ca).display());
        Rig::new(ECHO, &(named("sink") + &tls + &peer(wire.address())))
    };
    let sink = trusting("ca.pem");
    sink.await_reach("source", true);
    source.post(numbered([424_242]));
    assert_eq!(sink.settled(), json!([424_242]));
    assert!(!wire.has_carried("424242") && !wire.has_carried("cedro-link"));

    let doubter = trusting("other.pem");
    eventually("a reason", || doubter.health(&[]).contains("certificate"));
    let plain = Rig::new(ECHO, &peer(source.address()));
    eventually("a reason", || plain.health(&[]).contains("only over TLS"));
}

//! Duplicates, blocks out of order, the token and malformed datagrams.

use std::fs;

use coap_lite::CoapOption::{
    self, Accept, Block1, Block2, ContentFormat, Observe, ProxyUri, Size1,
};
use coap_lite::{MessageType, Packet};

use super::super::{ECHO, SERVE, Site, events, eventually, numbers};
use super::{Endpoint, GET, POST, reply, request, run, serve, summary, with};

fn post(id: u16, n: i64) -> Packet {
    request(POST, id, "events", events([n]).as_bytes())
}

#[test]
fn a_retransmission_is_stored_once_even_across_a_crash() {
    let (mut site, address) = serve(ECHO, "");
    let device = Endpoint::to(&address);
    device.send(&post(7, 1));
    let answer = device.ask(&post(7, 1));
    assert!(summary(&answer).starts_with("2.04 {\"accepted\":1,"));
    site.start();
    device
        .0
        .connect(site.logged("coap.a: listening on "))
        .unwrap();
    assert_eq!(device.ask(&post(7, 1)), answer);
    // A device that has restarted uses the id again for something else.
    device.ask(&post(7, 2));
    device.ask(&post(8, 1));
    assert_eq!(numbers(&site.matches(3)), [1, 2, 1]);
}

#[test]
fn what_cannot_be_done_is_refused_with_its_cause() {
    let (site, address) = serve(ECHO, "");
    let device = Endpoint::to(&address);
    let block = |id, bits| with(request(POST, id, "events", &[b' '; 16]), Block1, bits);
    let ahead = br#"{"type":"A","time":"2999-01-01"}"#;
    for (request, expected) in [
        (request(GET, 1, "nothing", b""), "4.04 /.well-known/core"),
        (
            request(GET, 2, "sensors/x", b""),
            "4.04 there is no sensor `x`",
        ),
        (request(POST, 3, "matches", b""), "4.05"),
        (
            request(POST, 4, "events?typo=A", b"{}"),
            "4.00 unknown parameter `typo`",
        ),
        (
            request(POST, 5, "events", b"{\"type\":\"A\"}\n{"),
            "4.00 line 2:",
        ),
        (
            request(POST, 6, "events", b"\xA1\x61"),
            "4.00 the CBOR is cut off",
        ),
        (request(POST, 7, "events", ahead), "4.22"),
        (
            with(post(8, 1), ContentFormat, 41),
            "4.15 content format 41",
        ),
        (with(post(9, 1), Accept, 41), "4.06"),
        (
            with(post(10, 1), CoapOption::Unknown(65), 1),
            "4.02 option 65",
        ),
        (with(post(11, 1), ProxyUri, 1), "5.05"),
        (block(12, 0x08), "2.31"),
        (block(13, 0x28), "4.08 an earlier block is missing"),
        (
            with(block(14, 0x08), Size1, 2 << 20),
            "4.13 a body has at most 1048576",
        ),
        (block(15, 0x0F), "4.00 a Block option is malformed"),
        (
            with(request(GET, 16, ".well-known/core", b""), Block2, 0x96),
            "4.02 the body ends",
        ),
        (
            with(request(GET, 17, ".well-known/core", b""), Accept, 40),
            "2.05 </events>",
        ),
    ] {
        let answer = summary(&device.ask(&request));
        assert!(answer.starts_with(expected), "{answer}, not {expected}");
    }
    let ping = reply(MessageType::Confirmable, &post(30, 0));
    assert_eq!(device.ask(&ping), reply(MessageType::Reset, &ping));
    device.ask(&post(31, 5));
    assert_eq!(numbers(&site.matches(1)), [5]);
}

#[test]
fn without_the_token_nothing_is_done_and_no_answer_is_longer_than_its_request() {
    let token = "0123456789abcdef0123456789abcdef";
    let mut site = Site::new(ECHO, "coap.a.listen = 0");
    fs::write(site.path("token"), token).unwrap();
    site.start_with(&[("CEDRO_TOKEN", token)]);
    let address = site.logged("coap.a: listening on ");
    let stranger = Endpoint::to(&address);
    for request in [
        Packet::new(),
        request(GET, 1, ".well-known/core", b""),
        with(request(GET, 2, "matches", b""), Observe, 0),
        request(
            POST,
            3,
            &format!("events?token={token}0"),
            events([9]).as_bytes(),
        ),
    ] {
        let answer = stranger.ask(&request);
        assert_eq!(summary(&answer), "4.01");
        assert!(answer.to_bytes().unwrap().len() <= request.to_bytes().unwrap().len());
    }
    run(
        &site,
        &["-m", "post", "-e", &events([1])],
        &format!("{address}/events?token={token}"),
    );
    assert_eq!(numbers(&site.matches(1)), [1]);
    assert!(!site.log().contains(token));

    let open = Site::new(ECHO, "coap.a.listen = \"0.0.0.0:0\"");
    let refusal = open.folder.cedro(SERVE).stderr;
    assert!(refusal.contains("needs a token"), "{refusal}");
}

#[test]
fn no_datagram_makes_it_panic() {
    let (site, address) = serve(ECHO, "");
    let (fuzzer, device) = (Endpoint::to(&address), Endpoint::to(&address));
    let pack = b"\x82\xA3\x21\x62a:\x00\x61b\x02\xF9\x3C\x00\xA2\x00\x61c\x06\x20";
    let sound = [
        with(
            request(POST, 1, "events/B?time_field=t", b"{\"t\":1e9,\"x\":[1]}"),
            ContentFormat,
            50,
        ),
        with(request(POST, 2, "events", pack), ContentFormat, 112),
        with(
            with(request(POST, 3, "events", &[b' '; 16]), Block1, 8),
            Size1,
            99,
        ),
        with(
            with(request(GET, 4, "matches/x?after=0", b""), Observe, 0),
            Accept,
            110,
        ),
        with(request(GET, 5, ".well-known/core?rt=c*", b""), Block2, 0x10),
    ];
    let mut state = 0x5EED_u64;
    let mut below = |bound: usize| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for round in 0..4000 {
        let mut bytes = sound[round % sound.len()].to_bytes().unwrap();
        for _ in 0..=below(3) {
            let at = below(bytes.len());
            match below(8) {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, [0xFF, 0xEE, 0xDD, 0][below(4)]),
                _ => bytes[at] = below(256) as u8,
            }
        }
        fuzzer.0.send(&bytes).unwrap();
        if round % 50 == 49 {
            // The answer to a ping shows that all before it were read, so none overflows the socket.
            device.ask(&reply(MessageType::Confirmable, &post(round as u16, 0)));
        }
    }
    let is_taken = |answer: &String| answer.starts_with("2.04");
    eventually("room", || {
        Some(summary(&device.ask(&post(9999, 1)))).filter(is_taken)
    });
    assert!(!site.log().contains("panicked"), "{}", site.log());
}

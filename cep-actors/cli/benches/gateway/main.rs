//! Measures the gateway through its sockets. An argument picks one of the parts below.

mod archive;
mod overload;
mod rate;
mod sensors;
mod server;
mod timers;

fn main() {
    let picked = std::env::args().skip(1).find(|it| !it.starts_with('-'));
    let parts: [(&str, fn()); 5] = [
        ("rate", rate::measure),
        ("archive", archive::measure),
        ("timers", timers::measure),
        ("overload", overload::measure),
        ("sensors", sensors::measure),
    ];
    for (name, measure) in parts {
        if picked.as_ref().is_none_or(|picked| picked == name) {
            measure();
            println!();
        }
    }
}

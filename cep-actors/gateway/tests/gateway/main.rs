//! Tests of a gateway inside the process, over HTTP and on simulated clocks.

mod archive;
mod client;
mod console;
mod description;
mod guards;
mod inspect;
mod language;
mod links;
mod pubsub;
mod queries;
mod rig;
mod routes;
mod senml;
mod sensors;
mod services;
mod store;
mod time;
mod why;

//! Content-based routing between gateways. It does no I/O and reads no clock.

//! CBOR (RFC 8949) as another spelling of JSON values.
//!
//! ```
//! use serde_json::json;
//!
//! let bytes = cedro_io::cbor::encode(&json!({"on": true}));
//! assert_eq!(bytes, b"\xA1\x62on\xF5");
//! assert_eq!(cedro_io::cbor::decode(&bytes)?, [json!({"on": true})]);
//! # Ok::<(), cedro_io::ReadError>(())
//! ```

use std::convert::Infallible;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use minicbor::data::Type;
use minicbor::decode::Error;
use minicbor::{Decoder, Encoder};
use serde_json::{Map, Value};

use crate::{MAX_JSON_DEPTH, ReadError};

const BIG_NUMBERS: [u64; 2] = [2, 3];
const DECIMAL_FRACTION: u64 = 4;

/// The items that follow each other in `bytes`. A byte string becomes text in base64url, a whole
/// number as a key becomes its digits, and a float that is not finite becomes null.
pub fn decode(bytes: &[u8]) -> Result<Vec<Value>, ReadError> {
    let (mut decoder, mut items) = (Decoder::new(bytes), Vec::new());
    while decoder.position() < bytes.len() {
        items.push(item(&mut decoder, 0).map_err(|error| ReadError::row(describe(&error)))?);
    }
    Ok(items)
}

pub(crate) fn describe(error: &Error) -> String {
    match error.is_end_of_input() {
        true => "the CBOR is cut off".into(),
        false => format!("invalid CBOR: {error}"),
    }
}

pub(crate) fn item(decoder: &mut Decoder<'_>, depth: usize) -> Result<Value, Error> {
    let at = decoder.position();
    let refuse = |why: &str| Err(Error::message(why).at(at));
    if depth >= MAX_JSON_DEPTH {
        return refuse(&format!(
            "it nests deeper than the limit of {MAX_JSON_DEPTH}"
        ));
    }
    Ok(match decoder.datatype()? {
        Type::Null | Type::Undefined => decoder.skip().map(|()| Value::Null)?,
        Type::Bool => decoder.bool()?.into(),
        Type::U8 | Type::U16 | Type::U32 | Type::U64 => decoder.u64()?.into(),
        Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::Int => {
            let whole = i128::from(decoder.int()?);
            i64::try_from(whole).map_or((whole as f64).into(), Value::from)
        }
        Type::F16 => {
            let bits = decoder.input()[at + 1..].first_chunk();
            let bits = u16::from_be_bytes(*bits.ok_or_else(Error::end_of_input)?);
            decoder.set_position(at + 3);
            from_half(bits).into()
        }
        Type::F32 => from_single(decoder.f32()?).into(),
        Type::F64 => decoder.f64()?.into(),
        Type::String | Type::StringIndef => {
            decoder.str_iter()?.collect::<Result<String, _>>()?.into()
        }
        Type::Bytes | Type::BytesIndef => {
            let pieces = decoder.bytes_iter()?.collect::<Result<Vec<_>, _>>()?;
            URL_SAFE_NO_PAD.encode(pieces.concat()).into()
        }
        Type::Array | Type::ArrayIndef => {
            let (mut left, mut items) = (decoder.array()?, Vec::new());
            while has_more(decoder, &mut left)? {
                items.push(item(decoder, depth + 1)?);
            }
            items.into()
        }
        Type::Map | Type::MapIndef => {
            let (mut left, mut members) = (decoder.map()?, Map::new());
            while has_more(decoder, &mut left)? {
                let key = match item(decoder, depth + 1)? {
                    Value::String(text) => text,
                    Value::Number(number) => number.to_string(),
                    _ => return refuse("a key of this map is neither text nor a number"),
                };
                members.insert(key, item(decoder, depth + 1)?);
            }
            members.into()
        }
        Type::Tag => match (decoder.tag()?.as_u64(), item(decoder, depth + 1)?) {
            (DECIMAL_FRACTION, parts) => {
                match format!("{}e{}", parts[1], parts[0]).parse::<f64>() {
                    Ok(number) => number.into(),
                    Err(_) => return refuse("a decimal fraction must be two whole numbers"),
                }
            }
            (tag, _) if BIG_NUMBERS.contains(&tag) => {
                return refuse("numbers beyond 64 bits are not supported");
            }
            (_, tagged) => tagged,
        },
        Type::Simple | Type::Break | Type::Unknown(_) => return refuse("this is no value"),
    })
}

/// Counts down a container of known length, or passes the mark that ends another.
pub(crate) fn has_more(decoder: &mut Decoder<'_>, left: &mut Option<u64>) -> Result<bool, Error> {
    match left {
        Some(0) => return Ok(false),
        Some(left) => *left -= 1,
        None if decoder.datatype()? == Type::Break => {
            decoder.set_position(decoder.position() + 1);
            return Ok(false);
        }
        None => {}
    }
    Ok(true)
}

fn from_half(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let size = match exponent {
        0 => fraction * 2f64.powi(-24),
        31 => f64::NAN,
        _ => (fraction + 1024.0) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}

/// A device that sends 23.1 in single precision does not mean 23.100000381.
fn from_single(number: f32) -> f64 {
    match number.fract() == 0.0 {
        true => number.into(),
        false => number.to_string().parse().unwrap_or(f64::NAN),
    }
}

/// The CBOR of a JSON value.
pub fn encode(value: &Value) -> Vec<u8> {
    written(|encoder| write(encoder, value))
}

pub(crate) type Written = Result<(), minicbor::encode::Error<Infallible>>;

pub(crate) fn written(write: impl FnOnce(&mut Encoder<Vec<u8>>) -> Written) -> Vec<u8> {
    let mut encoder = Encoder::new(Vec::new());
    // Writing to a vector cannot fail.
    let _ = write(&mut encoder);
    encoder.into_writer()
}

pub(crate) fn write(encoder: &mut Encoder<Vec<u8>>, value: &Value) -> Written {
    match value {
        Value::Null => encoder.null()?.ok(),
        Value::Bool(truth) => encoder.bool(*truth)?.ok(),
        Value::String(text) => encoder.str(text)?.ok(),
        Value::Number(number) => match (number.as_u64(), number.as_i64()) {
            (Some(whole), _) => encoder.u64(whole)?.ok(),
            (_, Some(whole)) => encoder.i64(whole)?.ok(),
            _ => encoder.f64(number.as_f64().unwrap_or(f64::NAN))?.ok(),
        },
        Value::Array(items) => {
            encoder.array(items.len() as u64)?;
            items.iter().try_for_each(|item| write(encoder, item))
        }
        Value::Object(members) => {
            encoder.map(members.len() as u64)?;
            (members.iter()).try_for_each(|(key, member)| write(encoder.str(key)?, member))
        }
    }
}

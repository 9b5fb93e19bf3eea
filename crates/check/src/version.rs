//! JSON that states its version.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

/// Reads a version, which must be `KNOWN`.
pub fn only<'de, D: Deserializer<'de>, const KNOWN: u32>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        version if version == KNOWN => Ok(version),
        version => Err(Error::custom(format!("it has version {version}, and this wavetank reads version {KNOWN}"))),
    }
}

/// Reads the version before all else, as a later one may differ in anything.
pub fn parse<T: DeserializeOwned, const KNOWN: u32>(json: &[u8]) -> serde_json::Result<T> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with a `version`")]
    struct Header<const KNOWN: u32> {
        #[serde(rename = "version", deserialize_with = "only::<_, KNOWN>")]
        _version: u32,
    }
    serde_json::from_slice::<Header<KNOWN>>(json)?;
    serde_json::from_slice(json)
}

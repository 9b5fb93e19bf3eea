//! Reading the JSON files that lie beside traces: within a limit, and only in the versions that this release knows.

use std::fs;
use std::io;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The most that a JSON file may have if it only lists files, as all but a profile's side file do.
pub const MOST_JSON_BYTES: u64 = 16 << 20;

/// Why a JSON file cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JsonError {
    /// It cannot be read, or is not UTF-8.
    #[error(transparent)]
    Read(#[from] io::Error),
    /// It has more than so many bytes.
    #[error("it has over {} MiB", .0 >> 20)]
    TooLarge(u64),
    /// It is cut short, or is some other kind of text.
    #[error("it is not valid JSON: {0}")]
    Syntax(serde_json::Error),
    /// A key is missing, or a value is wrong.
    #[error(transparent)]
    Content(serde_json::Error),
    /// A later release wrote it.
    #[error("it has version {found}, and this release reads up to {newest}; use a later wavetank")]
    Later {
        /// The file's version.
        found: u32,
        /// The newest that is known.
        newest: u32,
    },
}

/// The text of a JSON file.
pub struct Json(String);

impl Json {
    /// Reads a file of at most `most` bytes.
    pub fn read(file: &Path, most: u64) -> Result<Self, JsonError> {
        if file.metadata()?.len() > most {
            return Err(JsonError::TooLarge(most));
        }
        Ok(Self(fs::read_to_string(file)?))
    }

    /// Its contents.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, JsonError> {
        serde_json::from_str(self.text())
            .map_err(|error| if error.is_data() { JsonError::Content(error) } else { JsonError::Syntax(error) })
    }

    /// The contents of an object whose `version`, if it has one, is at most `newest`. That is looked at first, since
    /// any other key may have changed in a later version.
    pub(crate) fn parse_up_to<T: DeserializeOwned>(&self, newest: u32) -> Result<T, JsonError> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Versioned {
            version: Option<u32>,
        }
        match self.parse::<Versioned>()?.version {
            Some(found) if found > newest => Err(JsonError::Later { found, newest }),
            _ => self.parse(),
        }
    }

    pub(super) fn is_list(&self) -> bool {
        self.text().trim_start().starts_with('[')
    }

    fn text(&self) -> &str {
        self.0.trim_start_matches('\u{feff}')
    }
}

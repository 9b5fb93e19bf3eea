//! Sets of kinds of finding.

use std::fmt;
use std::str::FromStr;

use crate::findings::Kind;

/// The kinds of finding to look for. It reads and prints as `all`, or as names with commas between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds(u16);

impl Kinds {
    /// Every kind of mistake.
    pub const ALL: Self = Self((1 << Kind::MISTAKES.len()) - 1);

    /// Whether it has a kind.
    pub fn contains(self, kind: Kind) -> bool {
        self.0 & Self::from_iter([kind]).0 != 0
    }

    /// Whether it has none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl FromIterator<Kind> for Kinds {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        let bit = |kind| Kind::MISTAKES.iter().position(|&known| known == kind).map_or(0, |index| 1 << index);
        Self(kinds.into_iter().fold(0, |bits, kind| bits | bit(kind)))
    }
}

impl FromStr for Kinds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split(',').map(str::trim).try_fold(Self::default(), |kinds, name| {
            let named = Kind::MISTAKES.into_iter().filter(|kind| name == "all" || name == kind.to_string());
            match named.collect() {
                Self(0) => Err(format!(
                    "`{name}` is no kind; they are {}, or all",
                    Kind::MISTAKES.map(|kind| kind.to_string()).join(", ")
                )),
                Self(bits) => Ok(Self(kinds.0 | bits)),
            }
        })
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Kind::MISTAKES.into_iter().filter(|&kind| self.contains(kind)).map(|kind| kind.to_string());
        f.write_str(&if *self == Self::ALL { "all".to_owned() } else { Vec::from_iter(names).join(",") })
    }
}

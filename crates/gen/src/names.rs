//! Enumerations that print and parse by rocRoller's names.

use crate::Error;

/// Defines an enumeration whose variants display as their own names, or as the string after `=`.
macro_rules! named {
    ($(
        $(#[$attribute:meta])*
        $name:ident { $($(#[$variant_attribute:meta])* $variant:ident $(= $text:literal)?,)+ }
    )+) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "the names are rocRoller's")]
        pub enum $name { $($(#[$variant_attribute])* $variant,)+ }

        impl $name {
            /// Every variant.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// How it prints and parses.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => [$($text,)? stringify!($variant)][0],)+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> Result<Self, $crate::Error> {
                $crate::names::choose(text, Self::ALL.iter().map(|&variant| (variant.name(), variant)))
            }
        }
    )+};
}
pub(crate) use named;

/// The choice that `text` names, in any case.
pub fn choose<T>(text: &str, choices: impl Iterator<Item = (&'static str, T)> + Clone) -> Result<T, Error> {
    let chosen = choices.clone().find(|(name, _)| name.eq_ignore_ascii_case(text));
    chosen.map(|(_, choice)| choice).ok_or_else(|| {
        let names: Vec<_> = choices.map(|(name, _)| name).collect();
        Error::Invalid(format!("`{text}` is not one of {}", names.join(", ")))
    })
}

/// Whether `name` can stand in assembly, YAML and C as it is.
pub fn is_identifier(name: &str) -> bool {
    (1..=200).contains(&name.len())
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

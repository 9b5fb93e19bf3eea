//! Formats a kernel's `printf`, whose arguments arrive as 64-bit words with strings inline.
//!
//! The C library formats each conversion, so the text is what the host's `printf` would give. It never sees the
//! kernel's own format: each conversion is rebuilt from known parts, to match the value that is passed.

use std::ffi::{CString, c_int, c_longlong, c_void};

/// The greatest width or precision that is honoured.
const MAX_FIELD: c_int = 1 << 20;

/// Takes a string that is terminated, and padded to whole words.
pub fn take_string<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    *bytes = bytes.get((text.len() + 1).next_multiple_of(8)..).unwrap_or_default();
    text
}

fn take_word(bytes: &mut &[u8]) -> Option<u64> {
    let (word, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u64::from_le_bytes(*word))
}

fn take_any_of<'a>(bytes: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let (taken, rest) = bytes.split_at(bytes.iter().take_while(|byte| set.contains(byte)).count());
    *bytes = rest;
    taken
}

/// Takes a width or a precision, which is 0 if left out.
fn take_field(format: &mut &[u8], arguments: &mut &[u8]) -> Option<c_int> {
    if let Some(rest) = format.strip_prefix(b"*") {
        *format = rest;
        return Some((take_word(arguments)? as c_int).clamp(-MAX_FIELD, MAX_FIELD));
    }
    let digits = take_any_of(format, b"0123456789").iter();
    Some(digits.fold(0, |value, digit| (value * 10 + c_int::from(digit - b'0')).min(MAX_FIELD)))
}

/// The text of one `printf`. As with ROCm, it ends at a conversion that is malformed or has no argument.
pub fn render(mut format: &[u8], mut arguments: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' {
            text.push(byte);
        } else if let Some(converted) = convert(&mut format, &mut arguments) {
            text.extend(converted);
        } else {
            break;
        }
    }
    text
}

/// Takes the conversion after a `%`, and its arguments.
fn convert(format: &mut &[u8], arguments: &mut &[u8]) -> Option<Vec<u8>> {
    let flags = take_any_of(format, b"-+ #0'");
    let width = take_field(format, arguments)?;
    let precision = if take_any_of(format, b".").is_empty() { -1 } else { take_field(format, arguments)? };
    let length = take_any_of(format, b"hljztL");
    let conversion = *format.split_off_first()?;

    macro_rules! print {
        ($length:expr, $value:expr) => {{
            let (specification, value) =
                (CString::new([b"%", flags, b"*.*", $length, &[conversion]].concat()).ok()?, $value);
            // SAFETY: the specification takes two `int`s and one value of the type that each use below passes, and
            // the buffer's length is given.
            let print = |buffer: &mut [u8]| unsafe {
                libc::snprintf(
                    buffer.as_mut_ptr().cast(),
                    buffer.len(),
                    specification.as_ptr(),
                    width,
                    precision,
                    value,
                )
            };
            let mut text = vec![0; usize::try_from(print(&mut [])).ok()? + 1];
            print(&mut text);
            text.pop();
            Some(text)
        }};
    }
    match conversion {
        b'%' => Some(vec![b'%']),
        b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => match length {
            b"" | b"h" | b"hh" => print!(length, take_word(arguments)? as c_int),
            _ => print!(b"ll", take_word(arguments)? as c_longlong),
        },
        b'c' => print!(b"", take_word(arguments)? as c_int),
        b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => print!(b"", f64::from_bits(take_word(arguments)?)),
        b'p' => print!(b"", take_word(arguments)? as *const c_void),
        // The buffered form stores nothing at all for a null string.
        b's' => {
            let string = CString::new(take_string(arguments)).ok()?;
            print!(b"", string.as_ptr())
        }
        b'n' => take_word(arguments).map(|_| Vec::new()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(format: &str, words: &[u64]) -> String {
        let arguments: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        String::from_utf8(render(format.as_bytes(), &arguments)).unwrap()
    }

    #[test]
    fn integers_have_the_width_that_the_format_says() {
        let minus_two = u64::from(-2i32 as u32);
        assert_eq!(text("%d %u %lld %hhx %zu", &[minus_two; 5]), "-2 4294967294 4294967294 fe 4294967294");
        assert_eq!(text("%+05d|%-4o|%#x|%c|%p", &[42, 8, 255, 65, 16]), "+0042|10  |0xff|A|0x10");
    }

    #[test]
    fn stars_take_arguments() {
        let pi = std::f64::consts::PI.to_bits();
        assert_eq!(text("%*.*f|%*d|%.f|%Lg", &[7, 2, pi, -3i64 as u64, 1, pi, pi]), "   3.14|1  |3|3.14159");
    }

    #[test]
    fn a_string_takes_its_own_words_however_it_is_printed() {
        let (eight, two) = (u64::from_le_bytes(*b"abcdefgh"), u64::from_le_bytes(*b"xy\0\0\0\0\0\0"));
        assert_eq!(text("%.3s %12s %d%%", &[eight, 0, two, 5]), "abc           xy 5%");
        assert_eq!(text("[%s]", &[]), "[]");
    }

    #[test]
    fn a_bad_format_ends_the_text_and_touches_no_memory() {
        assert_eq!(text("a%nb%d", &[8, 1]), "ab1");
        assert_eq!(text("a%db%dc", &[1]), "a1b");
        assert_eq!(text("a%1$sb", &[8]), "a");
        assert_eq!(text("a%", &[]), "a");
        assert_eq!(text("%99999999999d", &[1]).len(), MAX_FIELD as usize);
    }
}

//! Numbers of 7 bits a byte, low bits first. Protocol buffers and the page's timelines are made of them.

pub(crate) fn push(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

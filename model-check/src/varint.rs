//! Integers in the bytes of a state, as LEB128: seven bits a byte, the lowest first. The top bit
//! says that more follow.

#[inline]
pub(crate) fn write_number(mut number: u64, to: &mut Vec<u8>) {
    while number >= 0x80 {
        to.push(number as u8 | 0x80);
        number >>= 7;
    }
    to.push(number as u8);
}

#[inline]
pub(crate) fn read_number(bytes: &mut &[u8]) -> u64 {
    let (mut number, mut shift) = (0, 0);
    while let Some(&byte) = bytes.split_off_first() {
        number |= u64::from(byte & 0x7f) << shift;
        shift += 7;
        if byte < 0x80 {
            break;
        }
    }
    number
}

/// Zigzag order keeps small negative numbers short.
pub(crate) fn write_signed(number: i64, bytes: &mut Vec<u8>) {
    write_number(((number << 1) ^ (number >> 63)) as u64, bytes);
}

pub(crate) fn read_signed(bytes: &mut &[u8]) -> i64 {
    let zigzag = read_number(bytes);
    (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)
}

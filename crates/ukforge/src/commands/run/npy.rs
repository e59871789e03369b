//! The header of NumPy's `.npy` files, versions 1 to 3.

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const MOST_DIMENSIONS: usize = 64;
const DAMAGED: &str = "its .npy header is damaged";

/// Where the elements start, if they are plain little-endian numbers in C order.
pub(super) fn data_offset(file: &[u8]) -> Result<usize, String> {
    let (length, rest) = match file
        .strip_prefix(MAGIC)
        .ok_or("it is no .npy file; raw bytes need another extension")?
    {
        [1, 0, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        [2 | 3, 0, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        [major @ 4..=u8::MAX, minor, ..] => {
            return Err(format!("it has .npy version {major}.{minor}, and 1 to 3 are known"));
        }
        _ => return Err(DAMAGED.into()),
    };
    let (header, data) = rest.split_at_checked(length as usize).ok_or(DAMAGED)?;
    let header: String =
        String::from_utf8_lossy(header).replace('"', "'").split_whitespace().collect();
    let field =
        |key: &str| header.split_once(&format!("'{key}':")).map(|(_, rest)| rest).ok_or(DAMAGED);

    let dtype = enclosed(field("descr")?, '\'', '\'');
    let item_bytes =
        item_bytes(dtype.ok_or("it has a structured dtype; save `array.view('u1')`")?)?;
    let sides = enclosed(field("shape")?, '(', ')').ok_or(DAMAGED)?.split_terminator(',');
    let shape: Vec<usize> = sides.map(str::parse).collect::<Result<_, _>>().map_err(|_| DAMAGED)?;
    match field("fortran_order")? {
        order if order.starts_with("False") => {}
        order if order.starts_with("True") => {
            return Err("it is in Fortran order; save `numpy.ascontiguousarray(array)`".into());
        }
        _ => return Err(DAMAGED.into()),
    }
    let needed = data_bytes(item_bytes, &shape).ok_or(DAMAGED)?;
    if data.len() != needed {
        return Err(format!("its shape needs {needed} bytes, and it has {}", data.len()));
    }
    Ok(file.len() - needed)
}

pub(super) fn data_bytes(item_bytes: usize, shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(item_bytes, |bytes, &side| bytes.checked_mul(side))
}

/// A header of version 1.
pub(super) fn header(dtype: &str, shape: &[usize]) -> Result<Vec<u8>, String> {
    if shape.len() > MOST_DIMENSIONS {
        return Err(format!("a .npy file has at most {MOST_DIMENSIONS} dimensions"));
    }
    let sides: Vec<String> = shape.iter().map(ToString::to_string).collect();
    let sides = sides.join(", ") + if shape.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({sides}), }}");
    let before = MAGIC.len() + 4;
    let width = (before + text.len() + 1).next_multiple_of(64) - before - 1;
    let text = format!("{text:width$}\n");
    Ok([MAGIC, &[1, 0], &(text.len() as u16).to_le_bytes(), text.as_bytes()].concat())
}

fn enclosed(text: &str, open: char, close: char) -> Option<&str> {
    Some(text.strip_prefix(open)?.split_once(close)?.0)
}

fn item_bytes(dtype: &str) -> Result<usize, String> {
    let unordered = dtype.trim_start_matches(['<', '>', '|', '=']);
    if unordered.starts_with('O') {
        return Err("it holds Python objects; save an array of numbers".into());
    }
    // `V` is how bfloat16 and the 8-bit floats are saved.
    let bytes = unordered.strip_prefix(['b', 'i', 'u', 'f', 'c', 'V']).and_then(|n| n.parse().ok());
    match bytes {
        None => Err(format!("its dtype {dtype:?} is no type of number")),
        Some(2..) if dtype.starts_with('>') => {
            Err(format!("it is big-endian; save `array.astype('<{unordered}')`"))
        }
        Some(bytes) => Ok(bytes),
    }
}

#[test]
fn a_changed_header_is_refused_or_leaves_the_data_where_it_was() {
    let file = [header("<f4", &[2, 3]).unwrap(), vec![0; 24]].concat();
    assert_eq!(data_offset(&file), Ok(128));
    for at in 0..128 {
        assert!(data_offset(&file[..at]).is_err(), "{at}");
        for byte in *b"\0\r 9-,'()\xff" {
            let mut changed = file.clone();
            changed[at] = byte;
            assert_eq!(data_offset(&changed).unwrap_or(128), 128, "{at} {byte}");
        }
    }
}

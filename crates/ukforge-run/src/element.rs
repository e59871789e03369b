//! The types of arguments, and their bits.

use half::{bf16, f16};

/// A type of scalar, or of a buffer's elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    pub name: &'static str,
    /// Elements of fewer than 8 are packed in a buffer, the first in the lowest bits.
    pub bits: usize,
    format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Bool,
    Signed,
    Unsigned,
    F16,
    Bf16,
    F32,
    F64,
    Minifloat {
        fraction_bits: i32,
        specials: Specials,
    },
    /// A power of two, with no sign and no zero.
    Exponent,
}

/// Which patterns of a minifloat are no finite number.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Specials {
    None,
    /// Infinities and NaNs, as in wider floats.
    Ieee,
    /// All ones is NaN.
    Finite,
    /// Negative zero is NaN, and the bias is one more.
    FiniteUnsignedZero,
}

const fn element(name: &'static str, bytes: usize, format: Format) -> Element {
    Element { name, bits: 8 * bytes, format }
}

const fn minifloat(
    name: &'static str,
    bits: usize,
    fraction_bits: i32,
    specials: Specials,
) -> Element {
    Element { name, bits, format: Format::Minifloat { fraction_bits, specials } }
}

/// What AMD's guides call the types whose full names are MLIR's.
const ALIASES: [(&str, &str); 4] =
    [("fp4", "f4e2m1fn"), ("fp6", "f6e2m3fn"), ("bf6", "f6e3m2fn"), ("e8m0", "f8e8m0fnu")];

impl Element {
    /// Types are only ever added at the end.
    pub const ALL: [Self; 23] = [
        element("bool", 1, Format::Bool),
        element("i8", 1, Format::Signed),
        element("i16", 2, Format::Signed),
        element("i32", 4, Format::Signed),
        element("i64", 8, Format::Signed),
        element("u8", 1, Format::Unsigned),
        element("u16", 2, Format::Unsigned),
        element("u32", 4, Format::Unsigned),
        element("u64", 8, Format::Unsigned),
        element("f16", 2, Format::F16),
        element("bf16", 2, Format::Bf16),
        element("f32", 4, Format::F32),
        element("f64", 8, Format::F64),
        minifloat("f8e4m3fn", 8, 3, Specials::Finite),
        minifloat("f8e5m2", 8, 2, Specials::Ieee),
        minifloat("f8e4m3fnuz", 8, 3, Specials::FiniteUnsignedZero),
        minifloat("f8e5m2fnuz", 8, 2, Specials::FiniteUnsignedZero),
        element("f8e8m0fnu", 1, Format::Exponent),
        minifloat("f6e2m3fn", 6, 3, Specials::None),
        minifloat("f6e3m2fn", 6, 2, Specials::None),
        minifloat("f4e2m1fn", 4, 1, Specials::None),
        Element { name: "i4", bits: 4, format: Format::Signed },
        Element { name: "u4", bits: 4, format: Format::Unsigned },
    ];

    pub fn named(name: &str) -> Option<Self> {
        let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, full)| full);
        Self::ALL.into_iter().find(|element| element.name == name)
    }

    /// What one takes by itself.
    pub fn bytes(self) -> usize {
        self.bits.div_ceil(8)
    }

    pub fn is_float(self) -> bool {
        !matches!(self.format, Format::Bool | Format::Signed | Format::Unsigned)
    }

    /// Whether C has no such type, so that a reference sees a struct with its bits.
    pub fn is_opaque(self) -> bool {
        self.bits < 8 || self.bits == 8 && self.is_float()
    }

    /// Its name in a C reference.
    pub fn host_type(self) -> String {
        if self.format == Format::Bool { "bool".into() } else { format!("uk_{}", self.name) }
    }

    /// Its name in a kernel.
    pub fn device_type(self) -> String {
        if self.is_opaque() { "uk_u8".into() } else { self.host_type() }
    }

    /// The types that `ukforge run` takes.
    pub(crate) fn of_operands() -> impl Iterator<Item = Self> {
        Self::ALL
            .into_iter()
            .filter(|element| element.format != Format::Bool && !element.is_opaque())
    }

    /// Its name in a `.npy` file. NumPy has no bf16, so its bits are saved.
    pub(crate) fn dtype(self) -> String {
        let kind = match self.format {
            Format::Signed => 'i',
            Format::F16 | Format::F32 | Format::F64 => 'f',
            _ => 'u',
        };
        format!("{}{kind}{}", if self.bytes() == 1 { '|' } else { '<' }, self.bytes())
    }

    /// A `.npy` file of one dimension. What NumPy has no type for is saved as its bits.
    pub fn to_npy(self, data: &[u8]) -> Vec<u8> {
        let header = crate::npy::header(&self.dtype(), &[data.len() / self.bytes()]);
        [&header.unwrap_or_default(), data].concat()
    }

    /// The argument of `ukforge run` that gives a value with these bits.
    pub fn to_operand(self, bits: u64) -> String {
        let text = match self.format {
            Format::Signed => self.sign_extend(bits).to_string(),
            Format::Unsigned => bits.to_string(),
            _ => format!("{:?}", self.decode(bits)),
        };
        if Self::of_operands().any(|own| own == self)
            && self
                .parse(&text)
                .is_some_and(|own| own << (64 - self.bits) == bits << (64 - self.bits))
        {
            format!("{}={text}", self.name)
        } else {
            format!("u{}={bits:#x}", 8 * self.bytes())
        }
    }

    /// The bits of the number in `text`, unless the type has no room for it.
    pub(crate) fn parse(self, text: &str) -> Option<u64> {
        let bits = match self.format {
            Format::Signed | Format::Unsigned => {
                return parse_integer(text, self.bytes(), self.format == Format::Signed);
            }
            // By way of a double, it would be rounded twice.
            Format::F32 => text.parse::<f32>().ok()?.to_bits().into(),
            _ => self.encode_float(text.parse().ok()?)?,
        };
        // A number that is too large has become infinity.
        (!self.decode(bits).is_infinite() || text.to_lowercase().contains("inf")).then_some(bits)
    }

    /// Integers that every type of its kind holds exactly, as it does their products' sums.
    pub fn small_range(self) -> [i64; 2] {
        match self.format {
            Format::Bool => [0, 1],
            Format::Unsigned => [0, 8],
            Format::Exponent => [1, 2],
            _ => [-4, 4],
        }
    }

    /// The bits of an integer, unless the type has no room for it.
    pub fn encode_integer(self, value: i64) -> Option<u64> {
        let unused = 64 - self.bits;
        let bits = (value as u64) << unused >> unused;
        match self.format {
            Format::Bool => (0..=1).contains(&value).then_some(value as u64),
            Format::Signed => (value << unused >> unused == value).then_some(bits),
            Format::Unsigned => (value >= 0 && bits == value as u64).then_some(bits),
            _ => self.encode_float(value as f64).filter(|&bits| self.decode(bits).is_finite()),
        }
    }

    /// The bits of the nearest number, if this is a type of float.
    pub fn encode_float(self, value: f64) -> Option<u64> {
        match self.format {
            Format::Bool | Format::Signed | Format::Unsigned => None,
            Format::F16 => Some(f16::from_f32(round_to_odd(value)).to_bits().into()),
            Format::Bf16 => Some(bf16::from_f32(round_to_odd(value)).to_bits().into()),
            Format::F32 => Some((value as f32).to_bits().into()),
            Format::F64 => Some(value.to_bits()),
            Format::Minifloat { .. } | Format::Exponent => {
                let distance = |bits: &u64| (self.decode(*bits) - value).abs();
                let candidates = (0..1 << self.bits).filter(|bits| distance(bits).is_finite());
                candidates
                    .min_by(|a, b| distance(a).total_cmp(&distance(b)).then((a & 1).cmp(&(b & 1))))
            }
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self.format {
            Format::Bool | Format::Unsigned => bits as f64,
            Format::Signed => self.sign_extend(bits) as f64,
            Format::F16 => f16::from_bits(bits as u16).into(),
            Format::Bf16 => bf16::from_bits(bits as u16).into(),
            Format::F32 => f32::from_bits(bits as u32).into(),
            Format::F64 => f64::from_bits(bits),
            Format::Minifloat { fraction_bits, specials } => {
                decode_minifloat(bits as i32, 1 << (self.bits - 1), fraction_bits, specials)
            }
            Format::Exponent if bits == 0xff => f64::NAN,
            Format::Exponent => 2_f64.powi(bits as i32 - 127),
        }
    }

    /// Its place among the type's values in order, where both zeros have the same.
    pub fn rank(self, bits: u64) -> i128 {
        let sign = 1 << (self.bits - 1);
        match self.format {
            Format::Bool | Format::Unsigned | Format::Exponent => bits.into(),
            Format::Signed => self.sign_extend(bits).into(),
            _ if bits & sign == 0 => bits.into(),
            _ => -i128::from(bits - sign),
        }
    }

    /// The bits of its fraction, if it is a float with a sign.
    pub fn fraction_bits(self) -> Option<usize> {
        match self.format {
            Format::F16 => Some(10),
            Format::Bf16 => Some(7),
            Format::F32 => Some(23),
            Format::F64 => Some(52),
            Format::Minifloat { fraction_bits, .. } => Some(fraction_bits as usize),
            _ => None,
        }
    }

    /// The bits of `value`, which is an infinity or NaN, if the type has it.
    pub fn encode_special(self, value: f64) -> Option<u64> {
        let is_it = |bits: &u64| {
            self.decode(*bits) == value || self.decode(*bits).is_nan() && value.is_nan()
        };
        if self.is_opaque() { (0..1 << self.bits).find(is_it) } else { self.encode_float(value) }
    }

    pub fn show(self, bits: u64) -> String {
        let width = 2 + self.bits.div_ceil(4);
        match self.format {
            Format::Bool | Format::Unsigned => bits.to_string(),
            Format::Signed => self.sign_extend(bits).to_string(),
            Format::F64 => format!("{:?} ({bits:#0width$x})", self.decode(bits)),
            _ => format!("{:?} ({bits:#0width$x})", self.decode(bits) as f32),
        }
    }

    fn sign_extend(self, bits: u64) -> i64 {
        let unused = 64 - self.bits;
        (bits as i64) << unused >> unused
    }
}

/// Hexadecimal gives the bits, whatever the sign.
fn parse_integer(text: &str, bytes: usize, is_signed: bool) -> Option<u64> {
    let count = 1_i128 << (8 * bytes);
    let (value, min) = match text.strip_prefix("0x") {
        Some(digits) => (i128::from_str_radix(digits, 16).ok()?, 0),
        None => (text.parse().ok()?, if is_signed { -count / 2 } else { 0 }),
    };
    (min..min + count).contains(&value).then_some(value as u64)
}

/// Keeps in the last bit that something was lost, so that a second rounding comes out right.
/// `from_f64` in `half` drops those bits, and takes a number just past a tie for the tie.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let towards_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    let is_exact = f64::from(nearest) == value || value.is_nan();
    f32::from_bits(towards_zero | u32::from(!is_exact))
}

fn decode_minifloat(bits: i32, sign: i32, fraction_bits: i32, specials: Specials) -> f64 {
    let (magnitude, one) = (bits & (sign - 1), 1 << fraction_bits);
    let (exponent, fraction) = (magnitude / one, magnitude % one);
    let bias = (sign / 2 - 1) / one + i32::from(specials == Specials::FiniteUnsignedZero);
    let value = match specials {
        Specials::Finite if magnitude == 0x7f => f64::NAN,
        Specials::FiniteUnsignedZero if bits == 0x80 => f64::NAN,
        Specials::Ieee if magnitude == 0x80 - one => f64::INFINITY,
        Specials::Ieee if magnitude > 0x80 - one => f64::NAN,
        _ => {
            let significand = if exponent == 0 { fraction } else { one + fraction };
            f64::from(significand) * 2_f64.powi(exponent.max(1) - bias - fraction_bits)
        }
    };
    if bits & sign == 0 { value } else { -value }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fp8_has_the_published_limits() {
        for (name, one, largest_bits, largest, smallest, nan) in [
            ("f8e4m3fn", 0x38, 0x7e, 448.0, -9, 0x7f),
            ("f8e5m2", 0x3c, 0x7b, 57344.0, -16, 0x7d),
            ("f8e4m3fnuz", 0x40, 0x7f, 240.0, -10, 0x80),
            ("f8e5m2fnuz", 0x40, 0x7f, 57344.0, -17, 0x80),
        ] {
            let element = Element::named(name).unwrap();
            assert_eq!(element.encode_integer(1), Some(one), "{name}");
            assert_eq!(element.decode(largest_bits), largest, "{name}");
            assert_eq!(element.decode(1), 2_f64.powi(smallest), "{name}");
            assert!(element.decode(nan).is_nan(), "{name}");
        }
    }

    /// The figures are from the OCP's specification of the MX formats.
    #[test]
    fn the_mx_formats_have_the_published_limits() {
        for (name, largest, smallest) in
            [("fp4", 6.0, 0.5), ("fp6", 7.5, 0.125), ("bf6", 28.0, 0.0625)]
        {
            let element = Element::named(name).unwrap();
            let sign = 1 << (element.bits - 1);
            assert_eq!(
                [sign - 1, 1, sign + 1].map(|bits| element.decode(bits)),
                [largest, smallest, -smallest]
            );
            assert_eq!(element.encode_special(f64::NAN), None);
        }
        let scale = Element::named("e8m0").unwrap();
        assert_eq!([0, 127, 254].map(|bits| scale.decode(bits).log2()), [-127.0, 0.0, 127.0]);
        assert_eq!(scale.encode_special(f64::NAN), Some(255));
    }

    #[test]
    fn small_integers_are_exact_in_every_type() {
        for element in Element::ALL {
            let [low, high] = element.small_range();
            for value in low..=high {
                let decoded = element.decode(element.encode_integer(value).unwrap());
                assert_eq!(decoded.to_bits(), (value as f64).to_bits(), "{element:?}");
            }
        }
    }

    #[test]
    fn a_number_just_past_a_tie_is_rounded_away_from_it() {
        // The ties are 1 + 2^-11 for f16, and 1 + 2^-8 for bf16.
        for (name, text, bits) in [
            ("f16", "1.00048828125", 0x3c00),
            ("f16", "1.0004882813", 0x3c01),
            ("f16", "-65519.9999", 0xfbff),
            ("f16", "inf", 0x7c00),
            ("bf16", "1.00390625", 0x3f80),
            ("bf16", "1.0039062501", 0x3f81),
        ] {
            assert_eq!(Element::named(name).unwrap().parse(text), Some(bits), "{name} {text}");
        }
        assert_eq!(Element::named("bf16").unwrap().parse("1e39"), None);
    }

    #[test]
    fn integers_that_do_not_fit_are_refused() {
        for (name, value) in [("i8", 128), ("i8", -129), ("u64", -1), ("bool", 2), ("f16", 70000)] {
            assert_eq!(Element::named(name).unwrap().encode_integer(value), None, "{name}");
        }
    }
}

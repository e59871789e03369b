//! Turns what a kernel gave `printf` into text.

use std::fmt::{self, Write};

use fish_printf::{Arg, locale::C_LOCALE, sprintf_locale};

/// What a workgroup prints beyond this is left out.
pub(crate) const MAX_TEXT_BYTES: usize = 16 << 20;

/// What a workgroup has printed.
#[derive(Default)]
pub(crate) struct Output {
    pub(super) text: String,
    pub(super) is_cut_short: bool,
}

impl Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.is_cut_short |= self.text.len() + text.len() > MAX_TEXT_BYTES;
        if self.is_cut_short { Err(fmt::Error) } else { self.text.write_str(text) }
    }
}

/// Takes eight bytes for a number, or as many eights as hold a string and its NUL.
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn skip(&mut self, bytes: usize) {
        self.0 = self.0.get(bytes..).unwrap_or_default();
    }

    fn number(&mut self) -> u64 {
        let number = self.0.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        self.skip(8);
        number
    }

    fn string(&mut self) -> String {
        let bytes = self.0.split(|&byte| byte == 0).next().unwrap_or_default();
        self.skip((bytes.len() + 1).next_multiple_of(8));
        String::from_utf8_lossy(bytes).into_owned()
    }
}

impl Output {
    /// `message` holds the format, and then the arguments.
    pub(crate) fn print_message(&mut self, message: &[u8]) {
        let mut reader = Reader(message);
        self.print(&reader.string(), reader.0);
    }

    pub(super) fn print(&mut self, mut format: &str, arguments: &[u8]) {
        let mut arguments = Reader(arguments);
        while let Some(start) = format.find('%') {
            let is_letter = |character: char| !"-+ #0123456789.*hljztL".contains(character);
            let Some((at, letter)) = format[start + 1..].char_indices().find(|it| is_letter(it.1))
            else {
                break;
            };
            let (before, rest) = format.split_at(start);
            let (conversion, rest) = rest.split_at(1 + at + letter.len_utf8());
            let _noted = self.write_str(before);
            // What is no conversion of C's is printed as it stands.
            if self.convert(conversion, letter, &mut arguments).is_none() {
                let _noted = self.write_str(conversion);
            }
            format = rest;
        }
        let _noted = self.write_str(format);
    }

    fn convert(
        &mut self,
        conversion: &str,
        letter: char,
        arguments: &mut Reader<'_>,
    ) -> Option<usize> {
        let stars = conversion.matches('*');
        let mut values: Vec<_> =
            stars.map(|_| Arg::SInt((arguments.number() as i32).into(), 32)).collect();
        let unused = match conversion {
            _ if conversion.contains("hh") => 56,
            _ if conversion.contains('h') => 48,
            _ if conversion.contains(['l', 'j', 'z', 't']) => 0,
            _ => 32,
        };
        values.extend(match letter {
            '%' => None,
            'd' | 'i' => Some(Arg::SInt((arguments.number() << unused) as i64 >> unused, 64)),
            'u' | 'o' | 'x' | 'X' => Some(Arg::UInt(arguments.number() << unused >> unused)),
            'p' => Some(Arg::UInt(arguments.number())),
            'c' => Some(Arg::UInt(arguments.number() & 0xff)),
            's' => Some(Arg::String(arguments.string())),
            'a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' => {
                Some(Arg::Float(f64::from_bits(arguments.number())))
            }
            _ => return None,
        });
        sprintf_locale(
            self,
            conversion.replace(['h', 'l', 'j', 'z', 't', 'L'], "").as_str(),
            &C_LOCALE,
            &mut values,
        )
        .ok()
    }
}

//! The keys of an argument that say what it is seeded with, and how closely it must match.

use ukforge_run::Element;
use ukforge_toml::{Item, Problem, Table};

use super::Formula;

const DEFAULT_SPECIAL_RATE: f64 = 1.0 / 16.0;

pub(crate) struct Seeding {
    pub(crate) range: Range,
    /// What stands in for a value of the range, at this rate.
    pub(crate) specials: Vec<Special>,
    pub(crate) special_rate: f64,
}

/// The least and the greatest seeded value.
#[derive(Clone, Copy)]
pub(crate) enum Range {
    Integers([i64; 2]),
    Reals([f64; 2]),
}

#[derive(Clone, Copy)]
pub(crate) enum Special {
    Bits(u64),
    Subnormal { fraction_bits: usize },
}

/// A declaration has a formula for its `ulps`, and a case a number.
#[derive(Clone, Copy)]
pub(crate) enum Tolerance<Ulps = u64> {
    /// `tolerance`: relative to what is expected, or to 1 if that is more.
    Blended(f64),
    /// An error may be within `atol + rtol * abs(expected)`, or within `ulps`.
    Bounds { rtol: f64, atol: f64, ulps: Ulps },
}

impl Seeding {
    pub(super) fn read(table: &mut Table<'_>, element: Element) -> Result<Self, Problem> {
        let [range, specials, rate] =
            ["range", "specials", "special-rate"].map(|key| table.get(key));
        let range = range
            .map_or(Ok(Range::Integers(element.small_range())), |it| Range::read(it, element))?;
        let specials = specials.map(Item::elements).transpose()?.unwrap_or_default();
        let special_rate = match rate {
            Some(rate) if specials.is_empty() => {
                return Err(rate.key_problem("give `specials` too"));
            }
            Some(rate) => number(rate)
                .filter(|it| *it <= 1.0)
                .ok_or_else(|| rate.problem("a rate is from 0 to 1"))?,
            None => DEFAULT_SPECIAL_RATE,
        };
        let specials =
            specials.into_iter().map(|it| Special::read(it, element)).collect::<Result<_, _>>()?;
        Ok(Self { range, specials, special_rate })
    }
}

impl Range {
    /// The codes of a type of at most 8 bits whose values are in the range.
    pub(crate) fn codes(element: Element, [low, high]: [f64; 2]) -> impl Iterator<Item = u64> {
        (0..1 << element.bits).filter(move |&bits| (low..=high).contains(&element.decode(bits)))
    }

    fn read(item: Item<'_>, element: Element) -> Result<Self, Problem> {
        let (ends, name) = (item.elements()?, element.name);
        let wrong =
            || item.problem(format!("this must be `[least, greatest]`, both within {name}"));
        if element.is_float() && ends.iter().any(|end| end.integer().is_err()) {
            let ends = ends.into_iter().map(Item::verbatim).collect::<Result<Vec<f64>, _>>()?;
            let fits = |end: f64| {
                end.is_finite()
                    && element
                        .encode_float(end)
                        .is_some_and(|bits| element.decode(bits).is_finite())
            };
            return match ends[..] {
                [low, high]
                    if element.is_opaque()
                        && Self::codes(element, [low, high]).next().is_none() =>
                {
                    Err(item.problem(format!("{name} has no value in this range")))
                }
                [low, high] if low <= high && fits(low) && fits(high) => {
                    Ok(Self::Reals([low, high]))
                }
                _ => Err(wrong()),
            };
        }
        let fits = |end| element.encode_integer(end).is_some();
        match ends.into_iter().map(Item::integer).collect::<Result<Vec<_>, _>>()?[..] {
            // Integers would be taken for the codes of a scale, which they are not.
            _ if element.is_float() && element.fraction_bits().is_none() => {
                Err(item
                    .problem("give the values of the scales with a point, such as `[0.25, 4.0]`"))
            }
            [low, high] if low <= high && fits(low) && fits(high) => {
                Ok(Self::Integers([low, high]))
            }
            _ => Err(wrong()),
        }
    }
}

impl Special {
    fn read(item: Item<'_>, element: Element) -> Result<Self, Problem> {
        let name = item.string()?;
        let found = match name.to_lowercase().as_str() {
            "inf" => element.encode_special(f64::INFINITY).map(Self::Bits),
            "-inf" => element.encode_special(f64::NEG_INFINITY).map(Self::Bits),
            "nan" => element.encode_special(f64::NAN).map(Self::Bits),
            "-0" => {
                let sign = 1 << (element.bits - 1);
                (element.is_float() && element.decode(sign) == 0.0).then_some(Self::Bits(sign))
            }
            "subnormal" => {
                element.fraction_bits().map(|fraction_bits| Self::Subnormal { fraction_bits })
            }
            _ => {
                return Err(
                    item.problem("the specials are `inf`, `-inf`, `nan`, `-0` and `subnormal`")
                );
            }
        };
        found.ok_or_else(|| item.problem(format!("{} has no `{name}`", element.name)))
    }
}

impl Tolerance<Option<Formula>> {
    /// `None` if the bits must be equal.
    pub(super) fn read(table: &mut Table<'_>) -> Result<Option<Self>, Problem> {
        let [blended, rtol, atol, ulps] =
            ["tolerance", "rtol", "atol", "ulps"].map(|key| table.get(key));
        let limit = |item: Item<'_>| {
            number(item).ok_or_else(|| item.problem("a tolerance is a finite number, 0 or more"))
        };
        Ok(match (blended, rtol.or(atol).or(ulps)) {
            (None, None) => None,
            (Some(blended), None) => Some(Self::Blended(limit(blended)?)),
            (Some(blended), Some(other)) => {
                return Err(
                    blended.key_problem(format!("`{}` is given too; keep only that", other.key()))
                );
            }
            (None, Some(_)) => Some(Self::Bounds {
                rtol: rtol.map_or(Ok(0.0), limit)?,
                atol: atol.map_or(Ok(0.0), limit)?,
                ulps: ulps.map(Formula::read).transpose()?,
            }),
        })
    }
}

/// A finite number, 0 or more.
fn number(item: Item<'_>) -> Option<f64> {
    item.verbatim().ok().filter(|number| (0.0..f64::INFINITY).contains(number))
}

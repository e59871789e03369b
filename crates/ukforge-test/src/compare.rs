//! Compares an output with the reference's.

use ukforge_run::Element;

use crate::{
    data::{self, UNWRITTEN, bits_of},
    declaration::{Argument, Tolerance},
};

/// The first element that is wrong.
pub(crate) struct Mismatch {
    /// The byte of the kernel's buffer in which it starts.
    pub(crate) offset: usize,
    pub(crate) message: String,
}

fn values(element: Element, bytes: &[u8]) -> impl ExactSizeIterator<Item = u64> {
    bytes
        .chunks_exact(element.bytes())
        .map(move |bytes| bits_of(bytes) & (u64::MAX >> (64 - element.bits)))
}

fn agree(element: Element, tolerance: Option<Tolerance>, actual: u64, expected: u64) -> bool {
    actual == expected || tolerance.is_some_and(|it| it.allows(element, actual, expected))
}

pub(crate) fn mismatch(
    argument: &Argument,
    tolerance: Option<Tolerance>,
    actual: &[u8],
    expected: &[u8],
) -> Option<Mismatch> {
    let Argument { name, element, .. } = argument;
    if actual == expected {
        return None;
    }
    let [actual, expected] = [actual, expected].map(|bytes| values(*element, bytes));
    let count = actual.len();
    let mut wrong =
        actual.zip(expected).enumerate().filter(|(_, (a, e))| !agree(*element, tolerance, *a, *e));
    let (index, (actual, expected)) = wrong.next()?;
    let show = |bits| match argument.seeding {
        None if element.bits >= 8 && bits == bits_of(&[UNWRITTEN; 8][..element.bytes()]) => {
            format!("{} (as if never written)", element.show(bits))
        }
        _ => element.show(bits),
    };
    let mut message = format!(
        "mismatch: {name}[{index}] is {}, and the reference has {}",
        show(actual),
        show(expected)
    );
    let (error, ulps) = (
        (element.decode(actual) - element.decode(expected)).abs(),
        element.rank(actual).abs_diff(element.rank(expected)),
    );
    if matches!(tolerance, Some(Tolerance::Bounds { .. })) && error.is_finite() {
        let relative = error / element.decode(expected).abs();
        message += &format!("\n  the error is {error:.3e}: {relative:.3e} of it, or {ulps} ulps");
    }
    message += &format!("\n  {} of {count} elements differ", wrong.count() + 1);
    Some(Mismatch { offset: index * data::stored_bits(argument) / 8, message })
}

/// Whether a ukernel would pass that wrote zero wherever the reference writes something else.
pub(crate) fn would_pass_zeros(
    element: Element,
    tolerance: Option<Tolerance>,
    before: &[u8],
    expected: &[u8],
) -> bool {
    let written =
        values(element, before).zip(values(element, expected)).filter(|(old, new)| old != new);
    let mut others =
        written.map(|(_, new)| new).filter(|&new| element.decode(new) != 0.0).peekable();
    tolerance.is_some()
        && others.peek().is_some()
        && others.all(|new| agree(element, tolerance, 0, new))
}

impl Tolerance {
    fn allows(self, element: Element, actual_bits: u64, expected_bits: u64) -> bool {
        let (actual, expected) = (element.decode(actual_bits), element.decode(expected_bits));
        if !actual.is_finite() || !expected.is_finite() {
            return actual == expected || (actual.is_nan() && expected.is_nan());
        }
        let steps = element.rank(actual_bits).abs_diff(element.rank(expected_bits));
        // A double cannot tell large integers apart.
        let error = if element.is_float() { (actual - expected).abs() } else { steps as f64 };
        match self {
            Self::Blended(limit) => (actual - expected).abs() <= limit * expected.abs().max(1.0),
            Self::Bounds { rtol, atol, ulps } => {
                error <= atol + rtol * expected.abs() || steps <= ulps.into()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(tolerance: Tolerance, actual: f32, expected: f32) -> bool {
        let [actual, expected] = [actual, expected].map(|value| value.to_bits().into());
        tolerance.allows(Element::named("f32").unwrap(), actual, expected)
    }

    #[test]
    fn a_tolerance_lets_no_nan_or_infinity_pass_for_a_number() {
        let (nan, infinity) = (f32::NAN, f32::INFINITY);
        for tolerance in
            [Tolerance::Blended(0.1), Tolerance::Bounds { rtol: 0.1, atol: 0.1, ulps: 9 }]
        {
            for (actual, expected) in
                [(0.05, 0.0), (105.0, 100.0), (-nan, nan), (infinity, infinity)]
            {
                assert!(allows(tolerance, actual, expected), "{actual} {expected}");
            }
            for (actual, expected) in [
                (0.2, 0.0),
                (nan, 1.0),
                (1.0, nan),
                (f32::MAX, infinity),
                (infinity, f32::MAX),
                (-infinity, infinity),
            ] {
                assert!(!allows(tolerance, actual, expected), "{actual} {expected}");
            }
        }
    }

    #[test]
    fn ulps_count_neighbours_across_binades_and_zero() {
        let within = |ulps| Tolerance::Bounds { rtol: 0.0, atol: 0.0, ulps };
        for start in [-1e-45, -0.0, 1.0_f32.next_down(), -2.0, f32::MIN_POSITIVE.next_down()] {
            let third = start.next_up().next_up().next_up();
            assert!(allows(within(3), start, third) && !allows(within(2), third, start), "{start}");
        }
        assert!(allows(within(0), -0.0, 0.0));
    }
}

//! Reads sizes and types from a mnemonic such as `v_mfma_f32_16x16x32_fp8_bf8`.

use super::{Occupation, Pipe, element::Element, layout::Layout};
use crate::isa::{Family, Machine};

/// The types and layouts of an instruction's matrices.
pub(super) struct Shape {
    pub(super) a: (Element, Layout),
    pub(super) b: (Element, Layout),
    pub(super) c: (Element, Layout),
    pub(super) d: (Element, Layout),
    /// Whether A holds only two of every four k.
    pub(super) is_sparse: bool,
    /// How many k share a scale, if the factors are scaled.
    pub(super) scale_span: Option<usize>,
    /// Whether modifiers choose the formats of A and B.
    pub(super) mixes_formats: bool,
}

impl Shape {
    /// `formats` stand in for `f8f6f4`.
    pub(super) fn parse(name: &str, machine: Machine, formats: [&str; 2]) -> Option<Self> {
        let family = machine.family;
        let (verb, rest) = name.strip_prefix("v_")?.split_once('_')?;
        let is_sparse = match (verb, family.is_gfx9()) {
            ("mfma", true) | ("wmma", false) => false,
            ("smfmac", true) => true,
            // No source gives the layouts of gfx1250's.
            ("swmmac", false) if family == Family::Gfx12 => true,
            _ => return None,
        };
        let (scale_span, rest) = match rest.split_once('_')? {
            ("scale", rest) => (Some(32), rest),
            ("scale16", rest) => (Some(16), rest),
            _ => (None, rest),
        };
        let (result, rest) = rest.split_once('_')?;
        let (sizes, types) = rest.split_at(rest.find(['_', 'f', 'b', 'i'])?);
        let sizes: Vec<usize> =
            sizes.split('x').map(|size| size.parse().ok()).collect::<Option<_>>()?;
        let &[m, width @ (4 | 16 | 32), k @ 1..=128] = sizes.as_slice() else { return None };
        let types = types.trim_start_matches('_');
        let (named_blocks, types) = match types.split_once("b_") {
            Some((count, rest)) => (Some(count.parse().ok()?), rest),
            None => (None, types),
        };
        let [a, b] = match types.trim_end_matches("_1k") {
            "f8f6f4" => formats,
            types => types.split_once('_').unwrap_or((types, types)).into(),
        };
        let [c, d] = if result == "bf16f32" { ["f32", "bf16"] } else { [result; 2] };
        let [a, b, c, d] = [a, b, c, d].map(|name| Element::named(name, family));
        let (a, b, c, d) = (a?, b?, c?, d?);

        // Before gfx942, a name does not say how many blocks there are. With several, one block's A
        // is too small to fill the registers that each type is given.
        let min_bits = if matches!(a, Element::F16 | Element::F64) || types.ends_with("_1k") {
            64
        } else {
            32
        };
        let blocks = match family.is_gfx9() {
            true => {
                named_blocks.unwrap_or(machine.lanes * min_bits / (width * k * a.bits())).max(1)
            }
            // gfx1250's 32x16 is two products with one B.
            false => m / width,
        };
        if !k.is_power_of_two()
            || !(1..=machine.lanes / width).contains(&blocks)
            || is_sparse && k < 16
        {
            return None;
        }
        let factor = |element: Element, lines, blocks| {
            Layout::factor(machine, width, lines, element.bits(), blocks)
        };
        let a_layout = factor(a, k >> u8::from(is_sparse), blocks);
        let b_layout = match is_sparse {
            true => a_layout.dense_partner(machine),
            false => factor(b, k, if family.is_gfx9() { blocks } else { 1 }),
        };
        let [c, d] = [c, d].map(|it| (it, Layout::accumulator(machine, width, it.bits(), blocks)));
        Some(Self {
            a: (a, a_layout),
            b: (b, b_layout),
            c,
            d,
            is_sparse,
            scale_span,
            mixes_formats: types == "f8f6f4",
        })
    }

    pub(super) fn occupation(&self, family: Family) -> Occupation {
        let (Layout { width, blocks, .. }, a, b) = (self.b.1, self.a.0, self.b.0);
        let pipe = match a {
            Element::F64 => Pipe::Double,
            Element::F32 if family > Family::Gfx90a => Pipe::Single,
            _ => Pipe::Matrix,
        };
        // Of the formats that can be mixed, those of 8 bits take twice as long as the narrower ones.
        let is_slow_mix = self.mixes_formats && a.bits().max(b.bits()) == 8;
        let is_fast =
            family > Family::Gfx90a && pipe == Pipe::Matrix && blocks == 1 && !is_slow_mix;
        let passes = match (pipe, width) {
            _ if family == Family::Gfx1250 => {
                let is_slow = a.is_integer() || self.a.1.blocks > 1 || is_slow_mix;
                4 << u8::from(is_slow)
            }
            (Pipe::Double, 4) => 4,
            (_, 4) => 2,
            (Pipe::Double, _) if family == Family::Gfx950 => 16,
            _ => (width as u8 / 2) >> u8::from(is_fast),
        };
        Occupation { pipe, passes }
    }
}

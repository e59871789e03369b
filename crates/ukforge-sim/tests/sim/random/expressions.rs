//! Random expressions, from templates.
//!
//! In a template, `$` is followed by a letter. An upper-case one names a type: `T` the result's,
//! `E` its element's, and `U` the unsigned one of its size. The others stand for an expression:
//!
//! | Letter | Expression |
//! | --- | --- |
//! | `t`, `e`, `u` | Of that type |
//! | `i` | Any integer |
//! | `c` | A condition |
//! | `k` | A constant of type `E` |
//! | `s` | A constant by which `E` can be shifted |

use super::{
    program::{COLUMNS_PER_TYPE, Generator},
    types::{BF16, F32, F64, Kind, SCALARS, Type},
};

const INTEGER: &[&str] = &[
    "$t + $t",
    "$t - $t",
    "$t * $t",
    "$t * $t + $t",
    "$t + $t + $t",
    "$t & $t",
    "$t | $t",
    "$t ^ $t",
    "$t & ~$t",
    "$t | ~$t",
    "~($t ^ $t)",
    "$t & $t | $t",
    "($t ^ $t) + $t",
    "-$t",
    "$t << $s",
    "$t >> $s",
    "($t << $s) + $t",
    "$t << $s | $t",
    "$t >> $s & (((u64)1 << $s) - 1)",
    "($T)($t << $s) >> $s",
    "$t << ($t & (BITS($E) - 1))",
    "$t >> ($t & (BITS($E) - 1))",
    "$t / ($T)($k & 125 | 2)",
    "$t % ($T)($k & 125 | 2)",
    "WITH1($T, $t, a & $t | ~a & $t)",
    "__builtin_elementwise_min($t, $t)",
    "__builtin_elementwise_max($t, $t)",
];

const SCALAR_INTEGER: &[&str] = &[
    "DIVIDE($T, $t, /, $t)",
    "DIVIDE($T, $t, %, $t)",
    "ROTATE($U, $t, $i)",
    "OVERFLOW($T, add, $t, $t)",
    "OVERFLOW($T, sub, $t, $t)",
    "OVERFLOW($T, mul, $t, $t)",
    "SATURATE($T, add, $t, $t)",
    "SATURATE($T, sub, $t, $t)",
    "MIN($T, MAX($T, $t, $k), $k)",
    "MAX($T, MAX($T, $t, $t), $t)",
    "MAX($T, MIN($T, $t, $t), $t)",
    "WITH1($T, $t, a < 0 ? -a : a)",
    // Unsigned only: of signed bytes, LLVM 19 drops the comparison.
    "WITH2($U, $t, $t, a < b ? b - a : a - b) + $t",
    "__builtin_clzg($u, BITS($T))",
    "__builtin_ctzg($u, -1)",
    "__builtin_popcountg($u)",
    "__builtin_clrsb($i)",
    "__builtin_bitreverse64($t) >> (64 - BITS($T))",
    "__builtin_bswap64($t) >> (64 - BITS($T))",
    "(i64)(i32)$i * (i32)$i + $t",
    "(u64)(u32)$i * (u32)$i >> 32",
    "(i64)(i32)$i * (i32)$i >> 32",
    "(unsigned __int128)$u * $u >> BITS($T)",
    "((i32)$i >> 8) * ((i32)$i >> 8) + $t",
    "((u32)$i >> 8) * ((u32)$i >> 8) + $t",
    // Added to 64 bits, LLVM 22 drops the masks of these factors and then multiplies all 32 bits.
    "((i32)$i >> 8) * (i64)((i32)$i >> 8) >> 9",
    "((u32)$i >> 8) * (u64)((u32)$i >> 8) >> 9",
    "$t & 0xff00ff00 | (u8)$i << 16 | (u8)($t >> 7)",
    "$t + $c",
    "$t - $c",
    "$i",
];

const VECTOR_INTEGER: &[&str] =
    &["__builtin_elementwise_add_sat($t, $t)", "__builtin_elementwise_sub_sat($t, $t)"];

const FLOAT: &[&str] = &[
    "$t + $t",
    "$t - $t",
    "$t * $t",
    "$t / $t",
    "$t / $t",
    "($T)1 / $t",
    "-$t",
    "__builtin_elementwise_abs($t)",
    "__builtin_elementwise_sqrt($t)",
    "__builtin_elementwise_floor($t)",
    "__builtin_elementwise_ceil($t)",
    "__builtin_elementwise_trunc($t)",
    "__builtin_elementwise_rint($t)",
    "__builtin_elementwise_round($t)",
    "PLUS_ZERO($T, __builtin_elementwise_min($t, $t))",
    "PLUS_ZERO($T, __builtin_elementwise_max($t, $t))",
    "PLUS_ZERO($T, __builtin_elementwise_max(__builtin_elementwise_max($t, $t), $t))",
    "PLUS_ZERO($T, __builtin_elementwise_min(__builtin_elementwise_max($t, $t), $t))",
    "PLUS_ZERO($T, __builtin_elementwise_min(__builtin_elementwise_max($t, ($T)0), ($T)1))",
    "PLUS_ZERO($T, __builtin_elementwise_min(__builtin_elementwise_max($t, ($T)-2), ($T)4))",
];

const SCALAR_FLOAT: &[&str] = &[
    "__builtin_elementwise_copysign($t, NOT_NAN($T, $t))",
    "NOT_NAN($T, CAST($T, $u))",
    "MIN($T, $t, $t)",
    "MAXIMUM($T, $t, $t)",
];

/// Not for `bf16`, in which LLVM rounds these twice.
const ROUNDED_ONCE: &[&str] = &[
    "FMA_$T($t, $t, $t)",
    "FMA_$T($t, $k, $t)",
    "FMA_$T(-$t, $t, $k)",
    "LDEXP_$T($t, (i16)$i >> $s % 16)",
    "$i",
    "$i",
];

const VECTOR: &[&str] = &["$e", "WITH1($T, $t, (a[1] = $e, a))", "$c ? $t : $t"];

const CONDITIONS: &[&str] = &[
    "$t < $t",
    "$t <= $t",
    "$t == $t",
    "$t != $t",
    "$t > $k",
    "!($t >= $t)",
    "$c & $c",
    // No `^`: LLVM 22 takes the SCC of `s_xor` on lane masks for a carry, inactive lanes and all.
    "$c | $c",
];

const FLOAT_CONDITIONS: &[&str] = &[
    "__builtin_isnan($t)",
    "__builtin_isinf($t)",
    "__builtin_isnormal($t)",
    "__builtin_isfpclass($t, 0x198)",
    "__builtin_islessgreater($t, $t)",
    "__builtin_isunordered($t, $t)",
];

impl Generator {
    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub(super) fn any_scalar(&mut self) -> Type {
        let range = if self.rng.bool() { ..8 } else { ..12 };
        if self.rng.u32(..4) == 0 { self.pick(&SCALARS[8..]) } else { self.pick(&SCALARS[range]) }
    }

    pub(super) fn any_type(&mut self) -> Type {
        let element = self.any_scalar();
        if self.rng.u32(..3) == 0 { self.vector_of(element) } else { element }
    }

    fn vector_of(&mut self, element: Type) -> Type {
        // Only scalars are flushed by the program.
        let most = if self.must_flush(element) { 1 } else { 64 / element.bits };
        Type { count: most.min(self.pick(&[2, 4])), ..element }
    }

    fn must_flush(&self, of: Type) -> bool {
        self.flushes && [F32, BF16].contains(&of)
    }

    pub(super) fn expression(&mut self, of: Type, depth: u32) -> String {
        let text = if depth == 0 { self.leaf(of) } else { self.operation(of, depth - 1) };
        if self.must_flush(of) {
            format!("FLUSH({of}, {}, ({of})({text}))", of.unsigned())
        } else {
            format!("(({of})({text}))")
        }
    }

    pub(super) fn condition(&mut self, depth: u32) -> String {
        let of = self.any_scalar();
        let tests_class = of.is_float() && self.rng.bool();
        let template = self.pick(if tests_class { FLOAT_CONDITIONS } else { CONDITIONS });
        format!("({})", self.expand(template, of, depth))
    }

    fn leaf(&mut self, of: Type) -> String {
        let known: Vec<_> = self.usable_variables().filter(|(_, known)| *known == of).collect();
        let column = SCALARS.iter().position(|scalar| *scalar == of.element()).unwrap();
        let column = column * COLUMNS_PER_TYPE + self.rng.usize(..COLUMNS_PER_TYPE);
        match self.rng.u32(..12) {
            0 | 1 => self.constant(of.element()),
            2..7 if !known.is_empty() => format!("v{}", self.pick(&known).0),
            8.. if !self.is_uniform => format!("IN({of}, {column}, id)"),
            7 if !self.is_uniform && self.reads_lds && !of.is_float() => {
                let (row, by) = (self.rng.u32(..4), self.rng.u32(..200));
                format!("AT(LDS, {of}, shared->rows[{row}][(t + {by}) % THREADS])")
            }
            _ => format!("IN({of}, {column}, g + {})", self.rng.u32(..60)),
        }
    }

    /// Some of these fit in an instruction, and others follow it.
    fn constant(&mut self, of: Type) -> String {
        if of.is_float() && self.rng.bool() {
            let inline =
                ["0.0", "-0.0", "0.5", "1.0", "-1.0", "2.0", "-4.0", "0.15915494309189532"];
            return format!("(({of}){})", self.pick(&inline));
        }
        let bits = of.sample(&mut self.rng);
        let text = format!("CAST({of}, ({}){bits:#x})", of.unsigned());
        if self.must_flush(of) { format!("FLUSH({of}, {}, {text})", of.unsigned()) } else { text }
    }

    fn operation(&mut self, of: Type, depth: u32) -> String {
        if self.flushes && of == BF16 {
            // Its arithmetic is done in `float`, where the program cannot flush it.
            return self.expression(F32, depth);
        }
        let tables: &[&[&str]] = match (self.rng.u32(..8), of.is_float(), of.count) {
            (0, _, 1) => return self.conversion(of, depth),
            (0, ..) => return self.rearrangement(of, depth),
            (1, _, 1) => &[&["$c ? $t : $t"]],
            (1, ..) => &[VECTOR],
            (_, false, 1) => &[INTEGER, SCALAR_INTEGER],
            (_, false, _) => &[INTEGER, VECTOR_INTEGER],
            (_, true, 1) if of == BF16 => &[FLOAT, SCALAR_FLOAT],
            (_, true, 1) => &[FLOAT, SCALAR_FLOAT, ROUNDED_ONCE],
            (_, true, _) => &[FLOAT],
        };
        let mut templates = tables.concat();
        // A vector only mixes with scalars that fit its elements.
        templates.retain(|template| of.count == 1 || !template.contains("u64"));
        // For gfx11, LLVM 22 may give `v_bfi_b32` one register for both halves that it joins.
        templates.retain(|template| of.bits != 16 || !template.contains("copysign"));
        let template = self.pick(&templates);
        self.expand(template, of, depth)
    }

    fn conversion(&mut self, to: Type, depth: u32) -> String {
        if self.rng.u32(..4) == 0 {
            let vector = self.vector_of(to);
            if vector.count > 1 {
                let index = self.rng.u32(..vector.count);
                return format!("{}[{index}]", self.expression(vector, depth));
            }
        }
        let from = self.pick(&SCALARS[8..]);
        let value = self.expression(from, depth);
        match to.kind {
            // The two 16-bit formats have no conversion between them.
            Kind::Float { .. } if from != F64 => format!("(f32){value}"),
            Kind::Float { .. } => value,
            _ if from.bits == to.bits && self.rng.u32(..4) == 0 => {
                format!("CAST({to}, NOT_NAN({from}, {value}))")
            }
            Kind::Signed => format!("TO_SIGNED({to}, {from}, {value})"),
            Kind::Unsigned => format!("TO_UNSIGNED({to}, {from}, {value})"),
        }
    }

    fn rearrangement(&mut self, of: Type, depth: u32) -> String {
        if self.rng.bool() {
            // For gfx11, LLVM 22 may lose a half that is loaded beside one from `v_mad_u16`.
            let depth = if of.bits == 16 { 0 } else { depth };
            let elements = vec!["$e"; of.count as usize].join(", ");
            return self.expand(&format!("(($T){{{elements}}})"), of, depth);
        }
        let picks: Vec<_> =
            (0..of.count).map(|_| self.rng.u32(..2 * of.count).to_string()).collect();
        self.expand(&format!("__builtin_shufflevector($t, $t, {})", picks.join(", ")), of, depth)
    }

    pub(super) fn expand(&mut self, template: &str, of: Type, most_depth: u32) -> String {
        let mut pieces = template.split('$');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (letter, rest) = piece.split_at(1);
            let depth = self.rng.u32(..=most_depth);
            text += &match letter {
                "T" => of.to_string(),
                "E" => of.element().to_string(),
                "U" => of.unsigned().to_string(),
                "t" => self.expression(of, depth),
                "e" => self.expression(of.element(), depth),
                "u" => self.expression(of.unsigned(), depth),
                "i" => {
                    let integer = self.pick(&SCALARS[..8]);
                    self.expression(integer, depth)
                }
                "c" => self.condition(depth.saturating_sub(1)),
                "k" => self.constant(of.element()),
                "s" => self.rng.u32(..of.bits).to_string(),
                _ => panic!("`${letter}` in `{template}`"),
            };
            text += rest;
        }
        text
    }
}

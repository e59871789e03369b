//! Turns a declaration into the kernels and cases for one ukernel on one arch.

use std::{collections::HashSet, ops::RangeInclusive};

use ukforge_compiler::Compiler;
use ukforge_toc::{Target, nearest};
use ukforge_toml::Problem;

use crate::{
    declaration::{
        Argument, Axis, Declaration, Formula, Macro, Role, Row, Tolerance, Value, Variant,
        WAVE_SIZE,
    },
    expression::Scope,
};

const MAX_COMBINATIONS: usize = 100_000;
const MAX_BUFFER_BYTES: i64 = 256 << 20;
const MAX_THREADS: i64 = 1024;
/// With no more workgroups than this, a value for each thread fits in a buffer.
const MAX_GROUPS: i64 = MAX_BUFFER_BYTES / 8 / MAX_THREADS;

/// One kernel to compile, and the cases that it runs.
pub(crate) struct Job<'a> {
    pub(crate) declaration: &'a Declaration,
    pub(crate) variant: &'a Variant,
    pub(crate) target: Target,
    pub(crate) constants: Parameters<'a>,
    /// The bits of each argument that the sweep does not change.
    pub(crate) fixed: Vec<Option<u64>>,
    pub(crate) max_threads: u32,
    pub(crate) cases: Vec<Case<'a>>,
}

pub(crate) struct Case<'a> {
    /// The parameters are in the order of [`Declaration::parameters`].
    pub(crate) parameters: Parameters<'a>,
    pub(crate) threads: u32,
    pub(crate) groups: u32,
    pub(crate) instruction_limit: Option<u64>,
    pub(crate) shapes: Vec<Shape>,
}

/// An argument in one case.
pub(crate) struct Shape {
    pub(crate) count: usize,
    pub(crate) misalignment: u8,
    pub(crate) bits: Option<u64>,
    pub(crate) tolerance: Option<Tolerance>,
}

/// Works out the jobs for one ukernel of a declaration, on one arch.
pub(crate) struct Planner<'a, 'c> {
    pub(crate) declaration: &'a Declaration,
    pub(crate) variant: &'a Variant,
    pub(crate) target: Target,
    pub(crate) compiler: &'c Compiler,
    /// These replace what the declaration gives. The last for a name counts.
    pub(crate) pinned: &'c [(String, i64)],
}

type Parameters<'a> = Vec<(&'a str, i64)>;

impl<'a> Planner<'a, '_> {
    pub(crate) fn jobs(&self) -> Result<Vec<Job<'a>>, Problem> {
        let Self { declaration, variant, target, .. } = *self;
        let (mut jobs, mut allowance) = (Vec::new(), MAX_COMBINATIONS);
        let start = vec![(WAVE_SIZE, target.wave_size().lanes().into())];
        for constants in self.combine(start, &declaration.constants, &mut allowance)? {
            let mut cases = Vec::new();
            for parameters in self.combine(constants.clone(), &declaration.sweep, &mut allowance)? {
                cases.extend(self.case(parameters)?);
            }
            let Some(max_threads) = cases.iter().map(|case| case.threads).max() else { continue };
            let scope = Names { planner: self, parameters: &constants };
            let fixed = variant.arguments.iter().map(|a| scope.bits(a).ok().flatten()).collect();
            let constants = constants[1..].into();
            jobs.push(Job { declaration, variant, target, constants, fixed, max_threads, cases });
        }
        Ok(jobs)
    }

    /// Every distinct way to go on from `start`. `allowance` is how many more the limit allows.
    fn combine(
        &self,
        start: Parameters<'a>,
        axes: &'a [Axis],
        allowance: &mut usize,
    ) -> Result<Vec<Parameters<'a>>, Problem> {
        let mut all = vec![start];
        for axis in axes {
            let mut longer = Vec::new();
            for parameters in &all {
                let scope = Names { planner: self, parameters };
                let mut seen = HashSet::new();
                for row in &axis.rows {
                    let new = scope.values(row)?.into_iter().map(|values| self.pin(axis, values));
                    let new = new.filter(|values| seen.insert(values.clone()));
                    longer.extend(new.map(|values| {
                        let named = axis.names.iter().map(String::as_str).zip(values);
                        parameters.iter().copied().chain(named).collect()
                    }));
                    allowance.checked_sub(longer.len()).ok_or_else(too_many)?;
                }
            }
            all = longer;
        }
        *allowance = allowance.checked_sub(all.len()).ok_or_else(too_many)?;
        Ok(all)
    }

    fn pin(&self, axis: &Axis, values: Vec<i64>) -> Vec<i64> {
        let pinned =
            |name| self.pinned.iter().rfind(|(own, _)| own == name).map(|&(_, value)| value);
        axis.names.iter().zip(values).map(|(name, value)| pinned(name).unwrap_or(value)).collect()
    }

    /// The case with these parameters, unless `where` leaves it out.
    fn case(&self, parameters: Parameters<'a>) -> Result<Option<Case<'a>>, Problem> {
        let Declaration { condition, threads, groups, instruction_limit, .. } = self.declaration;
        let scope = Names { planner: self, parameters: &parameters };
        if scope.optional(condition, i64::MIN..=i64::MAX)? == Some(0) {
            return Ok(None);
        }
        let threads = scope.optional(threads, 1..=MAX_THREADS)?;
        let threads = threads.map_or(self.target.wave_size().lanes(), |threads| threads as u32);
        let groups = scope.optional(groups, 1..=MAX_GROUPS)?.unwrap_or(1) as u32;
        let instruction_limit = scope.optional(instruction_limit, 1..=i64::MAX)?.map(|n| n as u64);
        let shape = |argument: &Argument| {
            let (count, misalignment) = match &argument.role {
                Role::Scalar(_) => (1, None),
                Role::PerThread | Role::Returned => ((threads * groups).into(), None),
                Role::Buffer { count, misalignment } => (
                    scope.within(count, 0..=MAX_BUFFER_BYTES / argument.element.bytes() as i64)?,
                    scope.optional(misalignment, 0..=255)?,
                ),
            };
            let misalignment = misalignment.unwrap_or(0) as u8;
            let tolerance = match argument.tolerance {
                None => None,
                Some(Tolerance::Blended(limit)) => Some(Tolerance::Blended(limit)),
                Some(Tolerance::Bounds { rtol, atol, ref ulps }) => {
                    let ulps = scope.optional(ulps, 0..=i64::MAX)?.unwrap_or(0) as u64;
                    Some(Tolerance::Bounds { rtol, atol, ulps })
                }
            };
            Ok(Shape {
                count: count as usize,
                misalignment,
                bits: scope.bits(argument)?,
                tolerance,
            })
        };
        let shapes = self.variant.arguments.iter().map(shape).collect::<Result<_, Problem>>()?;
        Ok(Some(Case { parameters, threads, groups, instruction_limit, shapes }))
    }
}

impl Job<'_> {
    /// The parameters that tell `case` from the declaration's others.
    pub(crate) fn name_of(&self, case: &Case<'_>) -> Vec<(String, i64)> {
        let axes = self.declaration.constants.iter().chain(&self.declaration.sweep);
        let listed = axes.filter(|axis| !axis.is_derived).flat_map(|axis| &axis.names);
        listed.filter_map(|name| Some((name.clone(), case.value(name)?))).collect()
    }
}

impl Case<'_> {
    pub(crate) fn value(&self, name: &str) -> Option<i64> {
        self.parameters.iter().find(|(own, _)| *own == name).map(|(_, value)| *value)
    }
}

fn too_many() -> Problem {
    let message =
        format!("it has over {MAX_COMBINATIONS} cases for one ukernel and arch; sweep less");
    Problem::new(0..0, message)
}

/// What an expression can see.
struct Names<'s> {
    planner: &'s Planner<'s, 's>,
    parameters: &'s [(&'s str, i64)],
}

impl Names<'_> {
    fn all(&self) -> impl Iterator<Item = (&str, i64)> {
        let macros = self.planner.variant.macros.iter().filter_map(|(name, value)| match value {
            Macro::Integer(number) => Some((name.as_str(), *number)),
            _ => None,
        });
        self.parameters.iter().copied().chain(macros)
    }

    fn values(&self, row: &Row) -> Result<Vec<Vec<i64>>, Problem> {
        match row {
            Row::Values(values) => {
                Ok(vec![values.iter().map(|value| value.evaluate(self)).collect::<Result<_, _>>()?])
            }
            Row::Range([start, end]) => {
                let range = start.evaluate(self)?..end.evaluate(self)?;
                Ok(range.take(MAX_COMBINATIONS + 1).map(|value| vec![value]).collect())
            }
        }
    }

    fn bits(&self, argument: &Argument) -> Result<Option<u64>, Problem> {
        match &argument.role {
            Role::Scalar(Some(Value::Bits(bits))) => Ok(Some(*bits)),
            Role::Scalar(Some(Value::Integer(formula))) => {
                let value = formula.evaluate(self)?;
                let bits = argument.element.encode_integer(value).map(Some);
                bits.ok_or_else(|| self.outside(formula, value, argument.element.name))
            }
            _ => Ok(None),
        }
    }

    fn optional(
        &self,
        formula: &Option<Formula>,
        range: RangeInclusive<i64>,
    ) -> Result<Option<i64>, Problem> {
        formula.as_ref().map(|formula| self.within(formula, range)).transpose()
    }

    fn within(&self, formula: &Formula, range: RangeInclusive<i64>) -> Result<i64, Problem> {
        let value = formula.evaluate(self)?;
        if range.contains(&value) {
            return Ok(value);
        }
        Err(self.outside(formula, value, &format!("{} to {}", range.start(), range.end())))
    }

    fn outside(&self, formula: &Formula, value: i64, allowed: &str) -> Problem {
        let values: Vec<String> =
            self.all().map(|(name, value)| format!("{name}={value}")).collect();
        let values = values.join(", ");
        formula.problem(format!("this is {value} when {values}, which is outside {allowed}"))
    }
}

impl Scope for Names<'_> {
    fn value(&self, name: &str) -> Result<i64, String> {
        self.all().find(|(own, _)| *own == name).map(|(_, value)| value).ok_or_else(|| {
            let known: Vec<&str> = self.all().map(|(name, _)| name).collect();
            let advice = match nearest(name, known.iter().copied()) {
                Some(name) => format!("did you mean `{name}`?"),
                None => format!("known here are `{}`", known.join("`, `")),
            };
            format!("`{name}` has no value for {}; {advice}", self.planner.variant.ukernel)
        })
    }

    fn call(&self, function: &str, arguments: &[i64]) -> Result<i64, String> {
        if !function.starts_with("query_") {
            return Err(
                "the functions are `min(a, b)`, `max(a, b)` and the ukernel's `query_...`".into()
            );
        }
        let Planner { variant, target, compiler, .. } = self.planner;
        let query = format!("{}_{function}", variant.ukernel);
        compiler.evaluate(*target, &query, arguments).map_err(|error| error.to_string())
    }
}

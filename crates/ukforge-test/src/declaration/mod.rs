//! A `.test.toml` file. `docs/testing.md` is the reference.

mod argument;
mod parameter;
mod values;

use std::path::{Path, PathBuf};

pub(crate) use argument::{Argument, Role, Value};
pub(crate) use parameter::{Axis, Formula, Row, WAVE_SIZE};
use toml::de::DeTable;
use ukforge_run::Element;
use ukforge_toml::{FileError, Item, Problem, ReadError, Table, read_text};

pub(crate) use values::{Range, Seeding, Special, Tolerance};

use crate::Error;

const FORMAT_VERSION: i64 = 1;
/// The types that the format began with. A macro that names a later one may be meant as text, so
/// it only counts as a type if an argument uses it as one.
const FIRST_TYPES: usize = 17;

pub(crate) struct Declaration {
    pub(crate) path: PathBuf,
    text: String,
    pub(crate) variants: Vec<Variant>,
    pub(crate) reference: PathBuf,
    pub(crate) kernel: Option<PathBuf>,
    pub(crate) threads: Option<Formula>,
    pub(crate) groups: Option<Formula>,
    pub(crate) condition: Option<Formula>,
    pub(crate) instruction_limit: Option<Formula>,
    /// A kernel is compiled for each combination of these.
    pub(crate) constants: Vec<Axis>,
    pub(crate) sweep: Vec<Axis>,
    /// The parameters' values in the case whose time is estimated.
    pub(crate) cost: Option<Vec<(String, i64)>>,
}

/// One ukernel of the declaration's family.
pub(crate) struct Variant {
    pub(crate) ukernel: String,
    pub(crate) macros: Vec<(String, Macro)>,
    pub(crate) arguments: Vec<Argument>,
}

pub(crate) enum Macro {
    Integer(i64),
    Type(Element),
    Text(String),
}

impl Declaration {
    pub(crate) fn load(path: &Path) -> Result<Self, Error> {
        let text = read_text(path).map_err(|error| match error {
            ReadError::Io(cause) => {
                FileError::general(path, &format!("cannot read the test: {cause}"))
            }
            ReadError::Content(error) => error,
        })?;
        Ok(Self::parse(path, &text).map_err(|problem| problem.in_file(path, &text))?)
    }

    pub(crate) fn error(&self, problem: Problem) -> Error {
        problem.in_file(&self.path, &self.text).into()
    }

    /// The names that have a value in each case, in order.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = &str> {
        let names = self.constants.iter().chain(&self.sweep).flat_map(|axis| &axis.names);
        [WAVE_SIZE].into_iter().chain(names.map(String::as_str))
    }

    fn parse(path: &Path, text: &str) -> Result<Self, Problem> {
        let document = DeTable::parse(text)?;
        let mut top = Table::new(document.get_ref());
        top.check_version(FORMAT_VERSION)?;
        let [one, family, arguments, constants, sweep, reference, kernel] =
            ["ukernel", "ukernels", "arguments", "constants", "sweep", "reference", "kernel"]
                .map(|key| top.get(key));
        let [threads, groups, condition, instruction_limit] =
            ["threads", "groups", "where", "instruction-limit"]
                .map(|key| top.get(key).map(Formula::read).transpose());
        let cost = top.get("cost");
        top.finish()?;

        let mut names = vec![WAVE_SIZE.to_owned()];
        let constants = parameter::read_axes(constants, &mut names)?;
        let sweep = parameter::read_axes(sweep, &mut names)?;
        let cost = cost.map(|table| read_cost(table, &names[1..])).transpose()?;
        let arguments = arguments.ok_or_else(|| missing("a table `[arguments]`"))?;
        let variant = |ukernel, mut macros: Vec<_>| {
            Ok(Variant { ukernel, arguments: argument::read_all(arguments, &mut macros)?, macros })
        };
        let variants = match (one, family) {
            (Some(one), None) => vec![variant(one.string()?, Vec::new())?],
            (None, Some(family)) => {
                let read = |item: Item<'_>| variant(item.key().into(), read_macros(item, &names)?);
                family.entries()?.into_iter().map(read).collect::<Result<_, Problem>>()?
            }
            (Some(one), Some(_)) => {
                return Err(one.key_problem("`[ukernels]` is given too; keep one"));
            }
            (None, None) => return Err(missing("`ukernel = \"NAME\"`, or a table `[ukernels]`")),
        };
        Ok(Self {
            path: path.into(),
            text: text.into(),
            variants,
            reference: reference
                .map_or_else(|| default_reference(path), |item| read_file(path, item))?,
            kernel: kernel.map(|item| read_file(path, item)).transpose()?,
            threads: threads?,
            groups: groups?,
            condition: condition?,
            instruction_limit: instruction_limit?,
            constants,
            sweep,
            cost,
        })
    }
}

impl Macro {
    fn as_type(&self) -> Option<Element> {
        match self {
            Self::Integer(_) => None,
            Self::Type(element) => Some(*element),
            Self::Text(text) => Element::named(text),
        }
    }
    pub(crate) fn text(&self, spell: fn(Element) -> String) -> String {
        match self {
            Self::Integer(number) => number.to_string(),
            Self::Type(element) => spell(*element),
            Self::Text(text) => text.clone(),
        }
    }
}

fn missing(what: &str) -> Problem {
    Problem::new(0..0, format!("it needs {what}"))
}

fn read_cost(table: Item<'_>, parameters: &[String]) -> Result<Vec<(String, i64)>, Problem> {
    let read = |item: Item<'_>| match parameters.iter().any(|name| name == item.key()) {
        true => Ok((item.key().to_owned(), item.integer()?)),
        false => Err(item.key_problem("this is in neither `[constants]` nor `[sweep]`")),
    };
    table.entries()?.into_iter().map(read).collect()
}

fn read_macros(variant: Item<'_>, parameters: &[String]) -> Result<Vec<(String, Macro)>, Problem> {
    let read = |item: Item<'_>| {
        parameter::check_new_name(item, item.key(), parameters)?;
        let text = item.scalar()?;
        let element = Element::ALL[..FIRST_TYPES].iter().find(|element| element.name == text);
        let known = text.parse().ok().map(Macro::Integer).or(element.copied().map(Macro::Type));
        Ok((item.key().to_owned(), known.unwrap_or(Macro::Text(text))))
    };
    variant.entries()?.into_iter().map(read).collect()
}

fn default_reference(declaration: &Path) -> Result<PathBuf, Problem> {
    let path = declaration.with_extension("c");
    let spellings = [path.clone(), declaration.with_extension("C")];
    if let Some(found) = spellings.into_iter().find(|path| path.is_file()) {
        return Ok(found);
    }
    Err(missing(&format!("{}, with a function `reference`", path.display())))
}

fn read_file(declaration: &Path, item: Item<'_>) -> Result<PathBuf, Problem> {
    let path = declaration.with_file_name(item.string()?);
    if !path.to_string_lossy().to_lowercase().ends_with(".test.c") {
        Err(item.problem("end its name in `.test.c`, so that it is not built as a ukernel"))
    } else if !path.is_file() {
        Err(item.problem(format!("there is no file {}", path.display())))
    } else {
        Ok(path)
    }
}

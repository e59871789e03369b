//! The table `[arguments]`.

use ukforge_run::Element;
use ukforge_toml::{Item, Problem, Table};

use super::{Formula, Macro, Seeding, Tolerance};

const ROLE_KEYS: [&str; 6] = ["in", "inout", "out", "type", "per-thread", "returns"];

pub(crate) struct Argument {
    pub(crate) name: String,
    pub(crate) element: Element,
    pub(crate) role: Role,
    /// `None` unless it is a seeded input.
    pub(crate) seeding: Option<Seeding>,
    /// A function of the reference that changes the seeded input.
    pub(crate) fill: Option<String>,
    pub(crate) is_output: bool,
    /// Without a tolerance, the bits must be equal.
    pub(crate) tolerance: Option<Tolerance<Option<Formula>>>,
}

pub(crate) enum Role {
    /// A scalar that all threads share. It is seeded if it has no value.
    Scalar(Option<Value>),
    Buffer {
        count: Formula,
        misalignment: Option<Formula>,
    },
    /// A scalar that differs between threads.
    PerThread,
    /// What the ukernel returns to each thread.
    Returned,
}

pub(crate) enum Value {
    Integer(Formula),
    Bits(u64),
}

pub(super) fn read_all(
    table: Item<'_>,
    macros: &mut [(String, Macro)],
) -> Result<Vec<Argument>, Problem> {
    let mut arguments = Vec::<Argument>::new();
    for item in table.entries()? {
        if arguments.last().is_some_and(|last| matches!(last.role, Role::Returned)) {
            return Err(item.key_problem("what the ukernel `returns` must come last"));
        }
        arguments.push(read(item, macros)?);
    }
    if !arguments.iter().any(|argument| argument.is_output) {
        return Err(
            table.key_problem("nothing would be compared; add an `out`, `inout` or `returns`")
        );
    }
    Ok(arguments)
}

fn read(item: Item<'_>, macros: &mut [(String, Macro)]) -> Result<Argument, Problem> {
    let mut table = item.table()?;
    let roles: Vec<Item<'_>> = ROLE_KEYS.into_iter().filter_map(|key| table.get(key)).collect();
    let [typed] = roles[..] else {
        return Err(item.problem(format!("an argument has one of `{}`", ROLE_KEYS.join("`, `"))));
    };
    let (key, element) = (typed.key(), read_element(typed, macros)?);
    let is_seeded = matches!(key, "in" | "inout" | "per-thread");
    let is_output = matches!(key, "inout" | "out" | "returns");
    // A key that is not asked for here is refused as unknown.
    let seeding = is_seeded.then(|| Seeding::read(&mut table, element));
    let fill = is_seeded.then(|| table.get("fill")).flatten();
    let tolerance = is_output.then(|| Tolerance::read(&mut table));
    let role = read_role(item, key, element, &mut table);
    table.finish()?;

    Ok(Argument {
        name: item.key().into(),
        element,
        role: role?,
        seeding: seeding.transpose()?,
        fill: fill.map(|fill| fill.identifier(&['_'])).transpose()?,
        is_output,
        tolerance: tolerance.transpose()?.flatten(),
    })
}

fn read_role(
    item: Item<'_>,
    key: &str,
    element: Element,
    table: &mut Table<'_>,
) -> Result<Role, Problem> {
    match key {
        "per-thread" => Ok(Role::PerThread),
        "returns" => Ok(Role::Returned),
        "type" => Ok(Role::Scalar(Some(match table.get("value") {
            Some(value) => read_value(value, element)?,
            None => Value::Integer(Formula::parse(item, item.key())?),
        }))),
        _ => match [table.get("count"), table.get("misalign")] {
            [None, None] if key == "in" => Ok(Role::Scalar(None)),
            [None, _] => Err(item.problem("a buffer needs a `count` of elements")),
            [Some(count), misalignment] => Ok(Role::Buffer {
                count: Formula::read(count)?,
                misalignment: misalignment.map(Formula::read).transpose()?,
            }),
        },
    }
}

fn read_element(item: Item<'_>, macros: &mut [(String, Macro)]) -> Result<Element, Problem> {
    let name = item.string()?;
    if let Some((_, value)) = macros.iter_mut().find(|(own, _)| *own == name)
        && let Some(element) = value.as_type()
    {
        *value = Macro::Type(element);
        return Ok(element);
    }
    Element::named(&name).ok_or_else(|| {
        let all = Element::ALL.map(|element| element.name).join(", ");
        item.problem(format!(
            "`{name}` is no type; use one of {all}, or a macro that each ukernel sets to one"
        ))
    })
}

fn read_value(item: Item<'_>, element: Element) -> Result<Value, Problem> {
    match item.verbatim::<f64>() {
        Ok(number) if item.integer().is_err() => {
            let bits = element.encode_float(number).map(Value::Bits);
            bits.ok_or_else(|| item.problem(format!("{} cannot hold this", element.name)))
        }
        _ => Formula::read(item).map(Value::Integer),
    }
}

//! Reads TOML while remembering where each thing is, and which keys were expected.

use std::ops::Range;

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::{
    Spanned,
    de::{DeString, DeTable, DeValue},
};
use ukforge_toc::nearest;

use super::error::Problem;

/// A table whose keys must all be asked for.
pub(super) struct Table<'a> {
    entries: &'a DeTable<'a>,
    expected: Vec<&'static str>,
}

impl<'a> Table<'a> {
    pub(super) fn new(entries: &'a DeTable<'a>) -> Self {
        Self { entries, expected: Vec::new() }
    }

    pub(super) fn get(&mut self, name: &'static str) -> Option<Item<'a>> {
        if !self.expected.contains(&name) {
            self.expected.push(name);
        }
        self.entries.get_key_value(name).map(|(key, value)| Item { key, value })
    }

    /// Reads each element of an optional array.
    pub(super) fn list<T>(
        &mut self,
        name: &'static str,
        read: impl Fn(Item<'a>) -> Result<T, Problem>,
    ) -> Result<Vec<T>, Problem> {
        let Some(item) = self.get(name) else { return Ok(Vec::new()) };
        let values = item.value.get_ref().as_array().ok_or_else(|| item.expected("an array"))?;
        values.iter().map(|value| read(Item { value, ..item })).collect()
    }

    /// Fails if there is a key that was not asked for.
    pub(super) fn finish(self) -> Result<(), Problem> {
        let unknown = self.entries.keys().filter(|key| !self.expected.contains(&&**key.get_ref()));
        let Some(key) = unknown.min_by_key(|key| key.span().start) else { return Ok(()) };
        let advice = match nearest(key.get_ref(), self.expected.iter().copied()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!("expected one of `{}`", self.expected.join("`, `")),
        };
        Err(Problem::new(key.span(), format!("unknown key `{}`; {advice}", key.get_ref())))
    }
}

/// A value, and the key that it is under.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    key: &'a Spanned<DeString<'a>>,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Item<'a> {
    pub(super) fn key(self) -> &'a str {
        self.key.get_ref()
    }

    pub(super) fn span(self) -> Range<usize> {
        self.value.span()
    }

    pub(super) fn problem(self, message: impl Into<String>) -> Problem {
        Problem::new(self.span(), message)
    }

    pub(super) fn key_problem(self, message: impl Into<String>) -> Problem {
        Problem::new(self.key.span(), message)
    }

    fn expected(self, what: &str) -> Problem {
        let found = self.value.get_ref().type_str();
        self.problem(format!("`{}` takes {what} here, not this {found}", self.key()))
    }

    pub(super) fn table(self) -> Result<Table<'a>, Problem> {
        self.value.get_ref().as_table().map(Table::new).ok_or_else(|| self.expected("a table"))
    }

    /// The entries of a table whose keys are the user's own, in the order of the file.
    pub(super) fn entries(self) -> Result<Vec<Self>, Problem> {
        let entries = self.table()?.entries.iter();
        let mut items: Vec<Self> = entries.map(|(key, value)| Self { key, value }).collect();
        items.sort_by_key(|item| item.key.span().start);
        Ok(items)
    }

    pub(super) fn string(self) -> Result<String, Problem> {
        let text = self.value.get_ref().as_str().ok_or_else(|| self.expected("a string"))?;
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.problem("this is not UTF-8; save the file as UTF-8"));
        }
        if text.contains(['\0', '\n', '\r']) {
            return Err(self.problem("this cannot hold a line break or a NUL"));
        }
        Ok(text.to_owned())
    }

    /// A string that starts with a letter, and goes on with letters, digits and `punctuation`.
    pub(super) fn identifier(self, punctuation: &[char]) -> Result<String, Problem> {
        let text = self.string()?;
        let is_valid = text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(&c));
        if !is_valid {
            let message =
                format!("start with a letter, then use letters, digits and {punctuation:?}");
            return Err(self.problem(message));
        }
        Ok(text)
    }

    pub(super) fn integer(self) -> Result<i64, Problem> {
        self.verbatim().map_err(|_| self.expected("an integer"))
    }

    /// A string, number or boolean, as C would have it.
    pub(super) fn scalar(self) -> Result<String, Problem> {
        match self.value.get_ref() {
            DeValue::String(_) => self.string(),
            DeValue::Integer(_) => Ok(self.integer()?.to_string()),
            DeValue::Float(number) => Ok(number.to_string()),
            DeValue::Boolean(flag) => Ok(u8::from(*flag).to_string()),
            _ => Err(self.expected("a string, number or boolean")),
        }
    }

    pub(super) fn verbatim<T: DeserializeOwned>(self) -> Result<T, Problem> {
        let value = T::deserialize(self.value.clone().into_deserializer());
        value.map_err(|error| self.problem(error.message()))
    }
}

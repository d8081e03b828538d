//! A query cut into tokens, and the columns that it mentions.

use std::collections::HashSet;

use crate::query::names::letters;
use crate::words::lists;

#[derive(Clone)]
pub struct SqlToken {
    /// The space and comments before it.
    pub gap: String,
    pub text: String,
}

impl SqlToken {
    /// `words` are in lower case, with spaces between them.
    pub fn is(&self, words: &str) -> bool {
        lists(words, &self.text.to_lowercase())
    }

    pub fn is_quoted_name(&self) -> bool {
        self.text.starts_with(['"', '`', '['])
    }

    /// A name without its quotes.
    pub fn bare(&self) -> String {
        let inner = self
            .text
            .get(1..self.text.len().saturating_sub(1))
            .filter(|_| self.is_quoted_name() || self.text.starts_with('\''));
        inner.map_or_else(
            || self.text.clone(),
            |inner| inner.replace(&self.text[..1].repeat(2), &self.text[..1]),
        )
    }

    /// The text of a string.
    pub fn literal(&self) -> Option<String> {
        self.text.starts_with('\'').then(|| self.bare())
    }

    pub fn is_name(&self) -> bool {
        self.is_quoted_name() || self.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
    }
}

#[derive(Clone)]
pub struct Query {
    pub tokens: Vec<SqlToken>,
    /// The letters of its names.
    mentioned: HashSet<String>,
}

impl Query {
    /// A name among `tables` is one token after a word like FROM, even with dots and dashes in it.
    pub fn new(sql: &str, tables: &[String]) -> Self {
        let gap = regex!(r"(?s)^(?:\s|--[^\n]*|/\*.*?\*/)*");
        let token = regex!(r#"(?s)^(?:'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\]|\w+|[<>!=]=|<>|.)"#);
        let mut tokens: Vec<SqlToken> = Vec::new();
        let mut rest = sql;
        loop {
            let (gap, start) = rest.split_at(gap.find(rest).map_or(0, |gap| gap.end()));
            let Some(found) = token.find(start) else { break };
            let follows_from = tokens.last().is_some_and(|last| last.is("from join update into table"));
            let is_here = |table: &&String| {
                let after = start.strip_prefix(table.as_str()).filter(|_| follows_from);
                after.is_some_and(|after| {
                    after.is_empty() || after.starts_with([' ', '\n', ';', '(', ')', ','])
                })
            };
            let (text, length) = match tables.iter().find(is_here) {
                Some(table) => (quote(table), table.len()),
                None => (found.as_str().to_owned(), found.end()),
            };
            tokens.push(SqlToken { gap: gap.to_owned(), text });
            rest = &start[length..];
        }
        Self::of(tokens)
    }

    fn of(tokens: Vec<SqlToken>) -> Self {
        let names = tokens.iter().filter(|token| token.is_name()).map(|token| letters(&token.text));
        Self { mentioned: names.collect(), tokens }
    }

    pub fn statements(&self) -> Vec<Self> {
        let each = self.tokens.split(|token| token.is(";")).filter(|tokens| !tokens.is_empty());
        each.map(|tokens| Self::of(tokens.to_vec())).collect()
    }

    pub fn is(&self, at: usize, words: &str) -> bool {
        self.tokens.get(at).is_some_and(|token| token.is(words))
    }

    /// The places of the tokens that are in no brackets.
    pub fn outermost(&self) -> impl Iterator<Item = usize> {
        let mut depth = 0;
        (0..self.tokens.len()).filter(move |&at| {
            depth += i32::from(self.is(at, "(")) - i32::from(self.is(at, ")"));
            depth == 0 && !self.is(at, ")")
        })
    }

    /// The first of these words that is in no brackets.
    pub fn find(&self, words: &str) -> Option<usize> {
        self.outermost().find(|&at| self.is(at, words))
    }

    pub fn is_other_statement(&self) -> bool {
        let others = "alter analyze attach begin commit create delete detach drop end explain insert pragma \
            reindex release replace rollback savepoint update vacuum";
        self.tokens.iter().find(|token| !token.is(";")).is_some_and(|first| first.is(others))
    }

    /// Whether the token is the `*` that stands for all columns.
    pub fn is_star(&self, at: usize) -> bool {
        self.is(at, "*") && at > 0 && self.is(at - 1, "select distinct all , .")
    }

    pub fn takes_all_columns(&self) -> bool {
        (0..self.tokens.len()).any(|at| self.is(at, "natural") || self.is_star(at))
    }

    /// A column that this wrongly denies is missing from the table, so the query fails and does not mislead.
    pub fn mentions(&self, column: &str) -> bool {
        self.mentioned.iter().any(|name| spells(name, column))
    }
}

/// Whether these letters are the column's, or those of the number that it was named after.
pub fn spells(name: &str, column: &str) -> bool {
    let column = letters(column);
    name == column
        || (name.len() >= 4
            && name.starts_with(|c: char| c.is_ascii_digit())
            && column.strip_prefix('c') == Some(name))
}

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

//! hack-house's `models.toml`: its profiles, and our own `[hh-tools]` table.
//!
//! A table is checked only when it is used, so a profile that only hack-house understands does no harm.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use toml::de::{DeTable, DeValue};

use super::text::{line_at, read_text};

const OWN_TABLE: &str = "hh-tools";
const SETTINGS: &[&str] = &[
    "profile",
    "provider",
    "model",
    "model_url",
    "api_key_env",
    "num_ctx",
    "num_predict",
    "num_thread",
    "think",
    "engine",
    "container",
    "workdir",
    "user",
    "harness",
    "dialect",
    "max_turns",
    "max_nudges",
    "command_timeout",
    "deadline",
    "max_output",
    "destructive",
];
/// These steer hack-house's chat. `context_window` counts room messages, not tokens.
const CHAT_ONLY: &[&str] = &["system", "context_window"];

#[derive(Default)]
pub struct File {
    pub path: Option<PathBuf>,
    pub own: SettingsTable,
    pub profiles: Vec<SettingsTable>,
}

#[derive(Clone, Default)]
pub struct SettingsTable {
    pub name: String,
    entries: Vec<SettingEntry>,
}

#[derive(Clone)]
pub struct SettingEntry {
    /// As it was written.
    pub key: String,
    /// As a flag would spell it; none for a list or a table.
    pub value: Option<String>,
    /// `PATH:LINE`.
    pub place: String,
}

impl File {
    /// Never looks in the working directory: a downloaded folder could then send a key anywhere.
    pub fn find(named: Option<&Path>) -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = || {
            let homes = [variable("XDG_CONFIG_HOME"), variable("HOME").map(|home| home.join(".config"))];
            let mut paths = homes.into_iter().flatten().map(|home| home.join("hh/models.toml"));
            paths.find(|path| path.is_absolute() && path.exists())
        };
        let named = named.map(PathBuf::from).or_else(|| variable("HH_TOOLS_MODELS_FILE"));
        let Some(path) = named.or_else(|| variable("HH_MODELS_FILE")).or_else(usual) else {
            return Ok(Self::default());
        };
        let text = read_text(&path).with_context(|| format!("cannot read the models file {path:?}"))?;
        Self::parse(&text, &path)
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        let place = |offset| format!("{}:{}", path.display(), line_at(text, offset));
        // toml's own rendering shows the line, which may hold a pasted key.
        let document = DeTable::parse(text).map_err(|error| {
            let offset = error.span().unwrap_or_default().start;
            let line = text.lines().nth(line_at(text, offset) - 1).unwrap_or_default();
            anyhow!("{}: {}{}", place(offset), error.message(), lookalike(line))
        })?;
        let mut file = Self { path: Some(path.to_owned()), ..Self::default() };
        for (name, value) in document.get_ref() {
            let (name, at) = (name.get_ref().to_string(), place(name.span().start));
            let Some(table) = value.get_ref().as_table() else {
                if SETTINGS.contains(&setting(&name).as_str()) {
                    bail!("{at}: `{name}` is outside any table: put it under [{OWN_TABLE}] or a profile");
                }
                continue;
            };
            let entries = table.iter().map(|(key, value)| SettingEntry {
                key: key.get_ref().to_string(),
                value: spelled(value.get_ref()),
                place: place(key.span().start),
            });
            let table = SettingsTable { name, entries: entries.collect() };
            if table.name.to_lowercase().replace('_', "-") == OWN_TABLE {
                file.own = table.checked()?;
            } else if table.get("provider").is_some() {
                file.profiles.push(table);
            }
        }
        Ok(file)
    }

    pub fn profile(&self, name: &str) -> Result<SettingsTable> {
        let Some(path) = &self.path else {
            bail!(
                "no profile {name:?}, for there is no ~/.config/hh/models.toml: write it, or pass --models-file"
            );
        };
        if let Some(profile) = self.profiles.iter().find(|profile| profile.name == name) {
            return profile.clone().checked();
        }
        let names: Vec<_> = self.profiles.iter().map(|profile| profile.name.as_str()).collect();
        let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        bail!(
            "no profile {name:?} in {}: a profile is a table with a `provider`, and it has {known}",
            path.display()
        )
    }
}

impl SettingsTable {
    pub fn get(&self, name: &str) -> Option<&SettingEntry> {
        self.entries.iter().find(|entry| setting(&entry.key) == name)
    }

    fn checked(self) -> Result<Self> {
        for SettingEntry { key, value, place } in &self.entries {
            let name = setting(key);
            let value = value.as_deref().unwrap_or_default().to_lowercase();
            match (name.as_str(), value.as_str()) {
                ("allow" | "via" | "transcript" | "replay", _) => {
                    bail!("{place}: no file can give `{key}`: pass --{name}")
                }
                ("engine", "local") | ("destructive", "allow") => {
                    bail!("{place}: no file can give {key} = {value:?}: pass --{name} {value}")
                }
                ("api_key" | "key" | "token", _) => bail!(
                    "{place}: keys are not read from files: export it, and name the variable in `api_key_env`"
                ),
                (name, _) if SETTINGS.contains(&name) || CHAT_ONLY.contains(&name) => {}
                (name, _) => bail!("{place}: [{}] has no setting `{key}`: {}", self.name, suggestion(name)),
            }
            if let Some(first) = self.get(&name).filter(|first| first.key != *key) {
                bail!("{place}: `{key}` and `{}` are the same setting: keep one", first.key);
            }
        }
        Ok(self)
    }
}

/// The setting that a key stands for.
fn setting(key: &str) -> String {
    match key.to_lowercase().replace('-', "_") {
        name if name == "host" || name == "base_url" => "model_url".into(),
        name => name,
    }
}

fn suggestion(unknown: &str) -> String {
    let known = SETTINGS.iter().chain(CHAT_ONLY).chain(&["host", "base_url"]);
    match known.map(|name| (strsim::damerau_levenshtein(name, unknown), name)).min() {
        Some((..=2, nearest)) => format!("did you mean `{nearest}`?"),
        _ => format!("there are {}", SETTINGS.join(", ")),
    }
}

/// Web pages and word processors put in characters that look right and are not.
fn lookalike(line: &str) -> &'static str {
    if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "; the line has a no-break or wide space: retype its spaces"
    } else if line.contains(['“', '”', '‘', '’']) {
        "; the line has curly quotes: use straight ones"
    } else {
        ""
    }
}

fn spelled(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.trim().to_owned()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        DeValue::Boolean(flag) => Some(flag.to_string()),
        DeValue::Datetime(time) => Some(time.to_string()),
        DeValue::Array(_) | DeValue::Table(_) => None,
    }
}

//! The order in which a setting is looked for.

use std::path::Path;

use anyhow::{Result, anyhow, bail};

use super::file::{File, SettingsTable};
use super::parse::{self, Parsed};

/// The settings that describe one model, and would be wrong for another.
const ABOUT_THE_MODEL: &str =
    "provider model model_url api_key_env num_ctx num_predict num_thread think harness dialect max_output";

pub struct Layers {
    pub file: File,
    pub profile: Option<SettingsTable>,
    /// Variables then say nothing about the model, since they describe the first one.
    pub is_second_model: bool,
}

/// A setting's text, and where to go to correct it.
pub struct Given {
    pub text: String,
    pub origin: String,
}

impl Layers {
    pub fn load(models_file: Option<&Path>, profile: Option<String>) -> Result<Self> {
        let mut layers = Self { file: File::find(models_file)?, profile: None, is_second_model: false };
        if let Some(name) = layers.get::<String>("profile", &profile, parse::anything)? {
            layers.profile = Some(layers.file.profile(&name)?);
        }
        Ok(layers)
    }

    /// The flag, then the variable, then the profile, then `[hh-tools]`.
    pub fn get<T: Clone>(
        &self,
        name: &str,
        flag: &Option<T>,
        parser: fn(&str) -> Parsed<T>,
    ) -> Result<Option<T>> {
        if flag.is_some() {
            return Ok(flag.clone());
        }
        let given = self.find_in(name, self.profile.iter().chain([&self.file.own]))?;
        given.map(|given| given.parse(parser)).transpose()
    }

    pub fn find_in<'a>(
        &self,
        name: &str,
        tables: impl IntoIterator<Item = &'a SettingsTable>,
    ) -> Result<Option<Given>> {
        if self.is_second_model && ABOUT_THE_MODEL.split(' ').any(|about| about == name) {
            entry(name, tables)
        } else {
            find(name, tables)
        }
    }
}

/// The setting's `HH_TOOLS_` variable, or else its entry in the first of `tables` that has one.
pub fn find<'a>(name: &str, tables: impl IntoIterator<Item = &'a SettingsTable>) -> Result<Option<Given>> {
    if let Some(given) = variable(&format!("HH_TOOLS_{}", name.to_uppercase()))? {
        return Ok(Some(given));
    }
    entry(name, tables)
}

fn entry<'a>(name: &str, tables: impl IntoIterator<Item = &'a SettingsTable>) -> Result<Option<Given>> {
    for entry in tables.into_iter().filter_map(|table| table.get(name)) {
        let origin = format!("{}: {}", entry.place, entry.key);
        match entry.value.as_deref() {
            None => bail!("{origin} takes one value, not a list or a table"),
            Some("") => {}
            Some(text) => return Ok(Some(Given { text: text.to_owned(), origin })),
        }
    }
    Ok(None)
}

/// A blank variable counts as unset.
pub fn variable(name: &str) -> Result<Option<Given>> {
    let value = std::env::var_os(name).unwrap_or_default();
    let text = value.to_str().ok_or_else(|| anyhow!("{name} is not UTF-8"))?.trim();
    Ok((!text.is_empty()).then(|| Given { text: text.to_owned(), origin: name.to_owned() }))
}

impl Given {
    pub fn parse<T>(&self, parser: fn(&str) -> Parsed<T>) -> Result<T> {
        parser(&self.text).map_err(|expected| anyhow!("{} is {:?}: {expected}", self.origin, self.text))
    }
}

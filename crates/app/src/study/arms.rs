//! From `--vary` and a file of arms to the settings of each arm.

use std::path::Path;

use toml::{Table, Value};

use super::{
    arm::Label,
    plan::{MAX_ARMS, check_size},
};
use crate::{
    config::{Config, Layer, Request, read_table, value},
    error::Error,
};

/// An arm before it is resolved.
#[derive(Clone)]
struct Draft {
    request: Request,
    name: Vec<String>,
    keys: Vec<String>,
}

/// The key and the text of the values, from `KEY=V1,V2`.
pub fn split_key(vary: &str) -> Result<(&str, &str), Error> {
    match vary.split_once('=').map(|(key, values)| (key.trim(), values)) {
        Some(("seed", _)) => Err(Error::request("seeds are given with --seeds, not --vary")),
        Some(("env", values)) => Ok(("env.id", values)),
        Some(split) => Ok(split),
        None => Err(Error::request(format_args!(
            "--vary takes KEY=V1,V2, such as gamma=0.9,0.99, not `{vary}`"
        ))),
    }
}

/// The values between the commas that stand outside brackets and quotes.
pub fn split_values(key: &str, text: &str) -> Result<Vec<Value>, Error> {
    let (mut depth, mut quote) = (0, None);
    let is_between = |letter: char| {
        match (letter, quote) {
            (_, Some(open)) => quote = (letter != open).then_some(open),
            ('"', None) => quote = Some(letter),
            ('[', None) => depth += 1,
            (']', None) => depth -= 1,
            _ => {}
        }
        letter == ',' && depth == 0 && quote.is_none()
    };
    let parts = text.split(is_between).map(str::trim).filter(|part| !part.is_empty());
    match Vec::from_iter(parts.map(|part| value::parse_for(key, part))) {
        values if values.is_empty() => {
            Err(Error::request(format_args!("--vary gives `{key}` no values")))
        }
        values => Ok(values),
    }
}

/// Each arm of the file, or the request itself, times each combination of the values to vary.
pub fn arms(
    request: &Request,
    file: Option<&Path>,
    vary: &[String],
) -> Result<Vec<(Label, Config)>, Error> {
    let whole = Draft { request: request.clone(), name: Vec::new(), keys: Vec::new() };
    let mut drafts = file.map_or(Ok(vec![whole.clone()]), |path| from_file(&whole, path))?;
    for vary in vary {
        let (key, text) = split_key(vary)?;
        let values = split_values(key, text)?;
        check_size(drafts.len().saturating_mul(values.len()).min(MAX_ARMS + 1), &(0..1))?;
        drafts = (drafts.iter())
            .flat_map(|draft| values.iter().map(move |given| draft.clone().varied(key, given)))
            .collect::<Result<_, _>>()?;
    }
    let mut arms: Vec<(Label, Config)> = Vec::new();
    for (label, config) in drafts.iter().map(Draft::resolve).collect::<Result<Vec<_>, _>>()? {
        let is_twin = |(other, its): &&(Label, Config)| {
            other.name == label.name
                || (its.to_toml() == config.to_toml() && its.common.init == config.common.init)
        };
        if let Some((twin, _)) = arms.iter().find(is_twin) {
            let names = [&twin.name, &label.name].map(|name| name.escape_debug().to_string());
            return Err(Error::Request(format!(
                "the arms `{}` have the same name or the same settings",
                names.join("` and `")
            )));
        }
        arms.push((label, config));
    }
    Ok(arms)
}

/// What stands before the first `[[arms]]` holds for every arm.
fn from_file(whole: &Draft, path: &Path) -> Result<Vec<Draft>, Error> {
    let wrong = |problem: &str| Error::request(problem).within(path.display());
    let mut shared = read_table(path)?;
    let arms = shared.remove("arms").and_then(|arms| arms.try_into::<Vec<Table>>().ok());
    let arms = arms.ok_or_else(|| wrong("it needs a table [[arms]] for each arm"))?;
    check_size(arms.len(), &(0..1))?;
    let draft = |mut own: Table| {
        let (mut draft, mut shared) = (whole.clone(), shared.clone());
        let mut word = |key: &str| match [own.remove(key), shared.remove(key)] {
            [Some(Value::String(word)), _] | [None, Some(Value::String(word))] => Ok(Some(word)),
            [None, None] => Ok(None),
            _ => Err(wrong(&format!("`{key}` must be text in quotes"))),
        };
        let (name, algo, preset) =
            (word("name")?.filter(|name| !name.trim().is_empty()), word("algo")?, word("preset")?);
        let settings = value::flatten(&own);
        let described = settings.iter().map(|(key, given)| describe(key, given));
        draft.name = name.map_or_else(
            || algo.iter().chain(&preset).cloned().chain(described).collect(),
            |name| vec![name],
        );
        draft.keys = settings.into_iter().map(|(key, _)| key).collect();
        draft.keys.extend(algo.is_some().then(|| "algo".into()));
        draft.keys.extend(preset.is_some().then(|| "preset".into()));
        let request = &mut draft.request;
        (request.algo, request.preset) =
            (algo.or(request.algo.take()), preset.or(request.preset.take()));
        // Over `--config`, and under `--set` and the flags.
        let place = request.layers.len() - 2;
        request
            .layers
            .splice(place..place, [&shared, &own].map(|table| Layer::in_file(path, table)));
        Ok(draft)
    };
    arms.into_iter().map(draft).collect()
}

fn describe(key: &str, given: &Value) -> String {
    let word = given.as_str().filter(|word| !word.contains('\n'));
    format!("{key}={}", word.map_or_else(|| value::brief(given), String::from))
}

impl Draft {
    fn varied(mut self, key: &str, given: &Value) -> Result<Self, Error> {
        if self.keys.iter().any(|own| own == key) {
            return Err(Error::request(format_args!(
                "`{key}` is varied twice; give all its values at once"
            )));
        }
        let word = || Some(given.as_str().map_or_else(|| given.to_string(), String::from));
        match key {
            "algo" => self.request.algo = word(),
            "preset" => self.request.preset = word(),
            _ => self.request.layers.push(Layer::new("--vary", vec![(key.into(), given.clone())])),
        }
        self.name.push(describe(key, given));
        self.keys.push(key.into());
        Ok(self)
    }

    fn resolve(&self) -> Result<(Label, Config), Error> {
        let is_mixed =
            self.keys.iter().any(|key| ["algo", "preset", "env.id"].contains(&key.as_str()));
        let config = self
            .request
            .resolve()
            .map_err(|error| if is_mixed { error.within(self.name.join(", ")) } else { error })?;
        let mut settings = value::flatten(&config.portable());
        settings
            .extend(self.request.preset.as_deref().map(|preset| ("preset".into(), preset.into())));
        settings.retain(|(key, _)| self.keys.contains(key));
        for (_, rows) in settings.iter_mut().filter(|(key, _)| key == "env.map") {
            *rows = value::brief(rows).into();
        }
        let name =
            if self.name.is_empty() { config.common.algo.clone() } else { self.name.join(", ") };
        Ok((Label { name, settings: settings.into_iter().collect() }, config))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_split_at_the_commas_outside_lists_and_quotes() {
        let split = |key, text| Value::from(split_values(key, text).unwrap()).to_string();
        assert_eq!(split("hidden", "[64, 64],[8], 32,[]"), "[[64, 64], [8], 32, []]");
        assert_eq!(split("loss", "huber, squared,"), r#"["huber", "squared"]"#);
        assert_eq!(split("env.map", r#"1,"a,b.txt",it's.txt"#), r#"["1", "a,b.txt", "it's.txt"]"#);
    }
}
